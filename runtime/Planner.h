// Chooses a schedule from a problem's shape and a device's limits.

#ifndef TOPK_RUNTIME_PLANNER_H
#define TOPK_RUNTIME_PLANNER_H

#include "topk/Programs/SelectOptions.h"
#include "topk/Support/Device.h"
#include "topk/Support/Export.h"
#include "topk/Support/Schedule.h"

#include <cstdint>

namespace topk {

struct Shape {
  int32_t rows = 0;
  int32_t columns = 0;
  int32_t k = 0;
};

struct Plan {
  Schedule schedule;
  /// The blocks that share a row; above 1 only if `schedule.cluster`.
  int clusterSize = 1;
};

/// Returns a plan that fits `limits`, for any shape.
TOPK_EXPORT Plan planSelect(const SelectOptions &options, const Shape &shape,
                            const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_PLANNER_H
