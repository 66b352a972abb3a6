// Chooses a schedule for any program, from its signature.

#ifndef TOPK_RUNTIME_KERNELPLANNER_H
#define TOPK_RUNTIME_KERNELPLANNER_H

#include "Planner.h"
#include "topk/Support/Signature.h"

namespace topk {

/// The name of the extent that gives a shape its k.
inline constexpr char kExtentOfK[] = "k";

/// The capacities are wishes, which the compiler lowers until the kernel fits.
TOPK_EXPORT Plan planKernel(const Signature &signature, const Shape &shape,
                            const DeviceLimits &limits);

/// Returns what planKernel does for every shape in a range. The ranges are
/// disjoint, and may reach beyond `shapes`.
TOPK_EXPORT std::vector<PlannedRange>
planKernelRange(const Signature &signature, const ShapeRange &shapes,
                const DeviceLimits &limits);

/// Fits a choice to the device, and gives it capacities that suit the shape.
TOPK_EXPORT Plan completeKernelPlan(const Choice &choice,
                                    const Signature &signature,
                                    const Shape &shape,
                                    const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_KERNELPLANNER_H
