// The plans of programs that list their rows by bin. The numbers were fitted on
// an H100.

#ifndef TOPK_RUNTIME_GROUPING_H
#define TOPK_RUNTIME_GROUPING_H

#include "Planner.h"

namespace topk {

Plan planGrouping(const Signature &signature, const Shape &shape,
                  const DeviceLimits &limits, Workspace workspace);

} // namespace topk

#endif // TOPK_RUNTIME_GROUPING_H
