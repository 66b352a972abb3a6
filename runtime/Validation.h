// Refuses a bad call before it reaches a device. Each function throws
// ErrorKind::BadInput with the name of the argument at fault.

#ifndef TOPK_RUNTIME_VALIDATION_H
#define TOPK_RUNTIME_VALIDATION_H

#include "Planner.h"
#include "topk/Programs/SelectArguments.h"

namespace topk {

void validateOptions(const SelectOptions &options);

/// Also validates the options. Looks at types, shapes, strides and addresses,
/// and never at device memory.
void validateArguments(const SelectOptions &options,
                       const SelectArguments &arguments);

/// Checks that `plan` can be launched. The compiler checks the schedule.
void validatePlan(const Plan &plan, int32_t rows, const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_VALIDATION_H
