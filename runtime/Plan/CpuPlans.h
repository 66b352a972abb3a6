// The plans of a CPU. Its memory has room for any buffer, so a few serve all
// shapes.

#ifndef TOPK_RUNTIME_CPUPLANS_H
#define TOPK_RUNTIME_CPUPLANS_H

#include "PlanTable.h"
#include "topk/Support/Signature.h"

namespace topk {

/// `shape` has the k that the program is expected to select.
Plan planForCpu(const Signature &signature, const Shape &shape,
                const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_CPUPLANS_H
