// The first stage of a selection: one pass over the row, which keeps on the
// chip a few entries among which the n-th best surely lies.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_CANDIDATES_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_CANDIDATES_H

#include "Order.h"
#include "topk/Support/KernelABI.h"

namespace topk::ir {

/// What the stages of one selection share.
struct Selection {
  /// Labels the path in the trace, if the program asks for that.
  void note(SelectPath path) const;

  /// Compacts a set whose buffer a `topk.refill` will take over.
  SetExpr compactForRefill(const SetExpr &set, int expect = 0) const;

  SetExpr all;
  Order order;
  /// Null unless the program follows its selections' paths.
  mlir::Value trace;
  /// The selection's number and a count of its buffers tell each from an equal
  /// one, with which CSE would otherwise merge it although each has its own
  /// refill.
  int number = 0;
  mutable int buffers = 0;
};

/// The places in the order, counting from 1, that a selection asks for.
struct Places {
  enum class Kind {
    /// All up to `last`.
    Prefix,
    /// Only `last`.
    One,
    /// `last`, and the one before it.
    Two
  };

  /// Of a prefix, this too is `last`, since the rest are decided with it.
  Expr getFirst() const { return kind == Kind::Two ? last - 1 : last; }

  Expr last;
  Kind kind = Kind::Prefix;
};

struct Candidates {
  SetExpr set;
  /// How many entries beat all of `set`, and so were left out of it. The n best
  /// entries are those, and the `n - above` best of `set`.
  Expr above;
  /// Most of the set's merits lie in [low, high].
  Expr low, high;
  /// Whether the first pass sufficed.
  Expr isFirstPass;
  /// Whether no threshold has picked them.
  bool isWholeRow = false;
};

/// The candidates of each element of `wanted`, all from one pass, by a method
/// other than Radix.
llvm::SmallVector<Candidates> findCandidates(const Selection &selection,
                                             Method method,
                                             llvm::ArrayRef<Places> wanted);

/// For Guess and Bracket. Appends to `sink` the entries that the pass proves to
/// be among the n best. Unless that is all of them, `decide` gets the rest.
void appendOrDecide(const Selection &selection, Method method, Expr n,
                    mlir::Value sink,
                    llvm::function_ref<void(const Candidates &)> decide);

/// For a set that may also be a view of a `topk.range`: the entries that reach
/// a close threshold, of which there are rarely more than `expect`.
Candidates findCloseCandidates(const Selection &selection, Expr n, int expect);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_CANDIDATES_H
