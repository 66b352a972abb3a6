// Any map from entries to bins that keeps their order is exact, so bins can
// follow the sampled range of the merits rather than their bits.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_DEPTHS_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_DEPTHS_H

#include "Order.h"

namespace topk::ir {

/// Maps each merit to a *depth* in [0, 1], which is never higher for a better
/// entry. Between those bounds the map is linear.
class Depths {
public:
  /// `low` gets a depth of 1, and `high` one of about 1 - `share`. They are
  /// only estimates, and may be any floats.
  Depths(const Order &order, Expr low, Expr high, double share);

  Expr operator()(Entry entry) const;

private:
  const Order &order;
  Expr scale, offset;
};

/// The integer nearest to `a * b`, which must be a bin's number.
Expr roundProduct(Expr a, Expr b);

/// The bins of a histogram, so that a small team does not pay for a large one.
/// The schedule may be null.
int limitBins(ScheduleAttr schedule, int perThread);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_DEPTHS_H
