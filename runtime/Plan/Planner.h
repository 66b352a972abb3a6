// Chooses a schedule from a program's signature, a shape and a device's limits.
//
// A plan's capacities are wishes. Only the compiler knows how much shared
// memory they take, and it lowers them until the kernel fits.

#ifndef TOPK_RUNTIME_PLANNER_H
#define TOPK_RUNTIME_PLANNER_H

#include "PlanTable.h"
#include "topk/Support/Export.h"
#include "topk/Support/Signature.h"

namespace topk {

/// Whether a launch has a workspace to offer.
enum class Workspace { No, Yes };

TOPK_EXPORT Plan planKernel(const Signature &signature, const Shape &shape,
                            const DeviceLimits &limits,
                            Workspace workspace = Workspace::No);

/// Returns what planKernel does for every shape in a range. The ranges are
/// disjoint, and may reach beyond `shapes`.
TOPK_EXPORT std::vector<PlannedRange>
planKernelRange(const Signature &signature, const ShapeRange &shapes,
                const DeviceLimits &limits,
                Workspace workspace = Workspace::No);

/// Fits a choice to the device, and gives it capacities that suit the shape.
TOPK_EXPORT Plan completePlan(const Choice &choice, const Signature &signature,
                              const Shape &shape, const DeviceLimits &limits,
                              Workspace workspace = Workspace::No);

/// The most entries that a sorted sink of the program is expected to hold.
TOPK_EXPORT int32_t countSortedEntries(const Signature &signature,
                                       const Shape &shape);

} // namespace topk

#endif // TOPK_RUNTIME_PLANNER_H
