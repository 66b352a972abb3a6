// The running total of a set's weights, in order of key, found without a sort.
// One histogram of the weights locates any total to within a bin, and radix
// rounds on that bin's entries find the one at which it is reached.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_RUNNINGTOTAL_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_RUNNINGTOTAL_H

#include "Depths.h"

#include <optional>

namespace topk::ir {

class RunningTotal {
public:
  /// Emits the histogram.
  RunningTotal(Emitter &e, RunningTotalOp op);

  const SetExpr &getSet() const { return set; }
  const Order &getOrder() const { return order; }
  Expr getTotal() const { return total; }

  /// Whether each entry has a bin to itself, so that `find` needs no entries.
  bool hasExactBins() const { return !depths; }
  Expr binOf(Entry entry) const;
  /// Holds for each entry in the bins [first, last], and for few others. It is
  /// cheaper than `binOf`. A bin of -1 has no entries.
  Expr mayBeIn(Entry entry, Expr first, Expr last) const;
  /// The bin in which a positive target is reached, or else one past the last.
  Found search(Expr target) const { return sums.search(target); }

  /// An entry, and the running total at it.
  struct Place {
    Expr score, rank, total;
  };
  /// The place at which `target` is reached, which it must be. `near` holds all
  /// the entries of its bin.
  Place find(const SetExpr &near, Expr target) const;

private:
  Expr weightOf(Entry entry) const;
  Exprs narrow(const SetExpr &bin, const Found &found, Expr target) const;

  Emitter &e;
  RunningTotalOp op;
  SetExpr set;
  Order order;
  int bins;
  std::optional<Depths> depths;
  SumsExpr sums;
  Expr total;
};

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_RUNNINGTOTAL_H
