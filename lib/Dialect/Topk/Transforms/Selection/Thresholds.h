// Finds thresholds near a set's n-th best merit: quickly from a sample, or
// surely by radix rounds. `estimateLower` takes any set; the other functions
// need a view of a `topk.load`.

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

/// A range of plain merits, with its ends, that surely holds the n-th best. An
/// end is NaN if there is no bound on that side. It reads the set at most four
/// times, and stops once `isSmall` accepts the numbers of entries above the
/// range and in it.
std::pair<Expr, Expr>
narrowByRadix(const SetExpr &set, const Order &order, Expr n,
              llvm::function_ref<Expr(Expr above, Expr inside)> isSmall);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_THRESHOLDS_H
