// Builds the ops on sets from C++ lambdas, so that a pass that rewrites sets
// reads like a program in the language.

#ifndef TOPK_DIALECT_TOPK_UTILS_SETEXPR_H
#define TOPK_DIALECT_TOPK_UTILS_SETEXPR_H

#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Utils/Emitter.h"

namespace topk::ir {

struct Entry {
  Expr score;
  Expr index;
};

/// What becomes of an entry under some views.
struct Viewed {
  Expr kept;
  Entry entry;
};

/// Takes an entry of `ancestor` through the views that lead to `set`. Without
/// `withSlices`, the entry is known to lie within their slices.
Viewed applyViews(mlir::Value set, mlir::Value ancestor, Entry entry,
                  bool withSlices = true);

using OfEntry = llvm::function_ref<Expr(Entry)>;

/// The results of `topk.search`.
struct Found {
  Expr bin, before, inside;
};

/// The result of `topk.scan`.
struct SumsExpr {
  Found search(Expr target) const;

  mlir::Value value;
};

/// A set, with the emitter that its methods use. Each makes the op of its name.
class SetExpr {
public:
  SetExpr(Emitter &e, mlir::Value value) : e(&e), value(value) {}
  static SetExpr range(Expr n);

  operator mlir::Value() const { return value; }
  mlir::Type getScoreType() const;
  Emitter &getEmitter() const { return *e; }

  SetExpr filter(OfEntry keep) const;
  SetExpr map(OfEntry score) const;
  SetExpr slice(Expr begin, Expr end) const;
  /// An `expect` of 0 is left out.
  SetExpr compact(int expect = 0) const;
  Expr count() const;
  Expr reduce(Combiner combiner) const;
  /// A histogram and its scan. The totals have the type of `weight`, if any.
  SumsExpr sums(int bins, OfEntry bin, OfEntry weight = nullptr) const;
  void appendTo(mlir::Value sink) const;

  /// The score of the entry that has this index, which must exist.
  Expr scoreAt(Expr index) const;
  /// What stands for the score of no entry: NaN, or for integers 0.
  Expr getNoScore() const;

  /// The set that this is a view of, with its slices but no maps or filters.
  SetExpr withoutFilters() const;
  /// Applies those maps and filters to one of its entries.
  Viewed view(Entry entry) const;

  /// Fills the entry region of `op`, which takes this set's entries. Returns
  /// what it yields.
  Expr fillRegionOf(mlir::Operation *op, OfEntry body) const;

  // The rest need a set that only views separate from a `topk.load`.

  /// The indices [begin, end) that can hold its entries.
  std::pair<Expr, Expr> bounds() const;
  /// Reads the entry at an index within those bounds.
  Viewed at(Expr index) const;

private:
  Emitter *e;
  mlir::Value value;
};

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_UTILS_SETEXPR_H
