// Finds thresholds near a set's n-th best merit, from a sample. `estimateLower`
// takes any set; `estimateBrackets` needs a view of a `topk.load`.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_THRESHOLDS_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_THRESHOLDS_H

#include "Order.h"

namespace topk::ir {

/// All are 32-bit floats.
struct Thresholds {
  /// The n-th best entry probably beats `lower`, or ties at it, and probably
  /// does not beat `upper`. Only a bracket has an `upper`.
  Expr lower, upper;
  /// Most of the merits between the two lie in [low, high].
  Expr low, high;
};

/// One threshold, from `topk.estimate`.
Thresholds estimateLower(const SetExpr &set, const Order &order, Expr n);

/// Two thresholds for each n, from one sample of the set. What lies between
/// them follows the sample's error, however large n is.
llvm::SmallVector<Thresholds> estimateBrackets(const SetExpr &set,
                                               const Order &order,
                                               llvm::ArrayRef<Expr> ns);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_THRESHOLDS_H
