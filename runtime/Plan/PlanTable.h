// Looks shapes up in the table that tuning.csv holds.
//
// Each axis is cut into classes, and a shape gets the plan of the largest shape
// in its class. A range of shapes therefore has plans that can be listed.

#ifndef TOPK_RUNTIME_PLANTABLE_H
#define TOPK_RUNTIME_PLANTABLE_H

#include "topk/Support/Device.h"
#include "topk/Support/ElementType.h"
#include "topk/Support/Schedule.h"
#include "topk/Support/Shape.h"

#include <functional>
#include <vector>

namespace topk {

/// The part of a plan that is found by measurement.
struct Choice {
  SelectMethod method;
  int32_t threads, loads, residentBlocks, rowsPerBlock, registers, clusterSize;
  /// Whether the `clusterSize` blocks are a grid's.
  int32_t grid = 0;
};

/// What the table has for a selection.
Choice findChoice(ElementType type, const Shape &shape,
                  const DeviceLimits &limits);

struct PlannedRange {
  ShapeRange shapes;
  Plan plan;
};

/// Gives each class that meets `shapes` the plan of its largest shape, and
/// joins the neighbours whose plans are equal.
std::vector<PlannedRange>
planClasses(const ShapeRange &shapes, const DeviceLimits &limits,
            const std::function<Plan(const Shape &)> &plan);

} // namespace topk

#endif // TOPK_RUNTIME_PLANTABLE_H
