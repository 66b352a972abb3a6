// Chooses a schedule from a problem's shape and a device's limits.

#ifndef TOPK_RUNTIME_PLANNER_H
#define TOPK_RUNTIME_PLANNER_H

#include "Shape.h"
#include "topk/Programs/SelectOptions.h"
#include "topk/Support/Device.h"
#include "topk/Support/Export.h"
#include "topk/Support/Schedule.h"

#include <cstdint>
#include <functional>
#include <vector>

namespace topk {

struct Plan {
  Schedule schedule;
  /// The blocks that share a row; above 1 only if `schedule.cluster`.
  int clusterSize = 1;

  bool operator==(const Plan &) const = default;
};

struct PlannedRange {
  ShapeRange shapes;
  Plan plan;
};

/// The blocks, or the clusters, that `rows` take.
constexpr int32_t countBlocks(const Plan &plan, int32_t rows) {
  return rows == 0 ? 0 : (rows - 1) / plan.schedule.rowsPerBlock + 1;
}

/// The part of a plan that is found by measurement.
struct Choice {
  SelectMethod method;
  int32_t threads, loads, residentBlocks, rowsPerBlock, registers, clusterSize;
};

//===----------------------------------------------------------------------===//
// What the planners share
//===----------------------------------------------------------------------===//

/// What the table in tuning.csv has for a selection.
Choice findChoice(ElementType type, const Shape &shape,
                  const DeviceLimits &limits);

/// A shape gets the plan of the largest shape in its class.
Shape largestInClass(const Shape &shape, const DeviceLimits &limits);

/// Gives each class that meets `shapes` the plan of its largest shape, and
/// joins the neighbours whose plans are equal.
std::vector<PlannedRange>
planClasses(const ShapeRange &shapes, const DeviceLimits &limits,
            const std::function<Plan(const Shape &)> &plan);

/// Fits a choice to the device. The capacities are left at their defaults.
Plan fitChoice(const Choice &choice, const DeviceLimits &limits);

/// Rounds up to a power of two, so that few kernels serve all shapes.
int capacityClass(int64_t entries, int least, int most);

/// The class of the number of entries in a bracket around the k-th best.
int bracketCapacity(const Choice &choice, const Shape &shape, int most);

/// Whether a choice to guess should become a bracket, as k is large.
bool prefersBracket(const Choice &choice, const Shape &shape);

/// The class of the number of entries that beat a guess in nearly every row.
int guessCapacity(const Choice &choice, const Shape &shape, int least,
                  int most);

//===----------------------------------------------------------------------===//
// Selections
//===----------------------------------------------------------------------===//

/// Returns a plan that fits `limits`, for any shape, from the table in
/// tuning.csv.
TOPK_EXPORT Plan planSelect(const SelectOptions &options, const Shape &shape,
                            const DeviceLimits &limits);

/// Returns what planSelect does for every shape in a range. The ranges are
/// disjoint, and may reach beyond `shapes`.
TOPK_EXPORT std::vector<PlannedRange>
planSelectRange(const SelectOptions &options, const ShapeRange &shapes,
                const DeviceLimits &limits);

/// Fits a choice to the device, and gives it capacities that suit the shape.
TOPK_EXPORT Plan completePlan(const Choice &choice,
                              const SelectOptions &options, const Shape &shape,
                              const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_PLANNER_H
