// Compares a small integer of each lane with those of all the others.

#ifndef TOPK_DIALECT_SIMT_UTILS_LANEVALUES_H
#define TOPK_DIALECT_SIMT_UTILS_LANEVALUES_H

#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {

/// All lanes of a warp must use it together. It costs a ballot for each bit.
class LaneValues {
public:
  /// `value` has 32 bits, and is at most `most`.
  LaneValues(const Thread &thread, Expr value, int64_t most);

  /// One bit for each lane whose value equals this lane's, or is lower.
  Expr findEqual() const;
  Expr findLower() const;

private:
  Thread thread;
  Expr value;
  /// For each bit, from the lowest, the lanes in which it is 0.
  Exprs zeros;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_LANEVALUES_H
