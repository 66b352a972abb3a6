#include "PlanTable.h"

#include <algorithm>
#include <bit>
#include <set>

using namespace topk;

namespace {
/// The choice for shapes up to the given ones. The first rule that holds wins.
struct Rule {
  int32_t scoreBytes, k, rows, columns;
  Choice choice;
};

/// The largest extent in each of an axis's classes, in ascending order.
using Bounds = std::vector<int32_t>;

struct Class {
  int32_t least, most;
};
} // namespace

/// A rule's rows are for a device with this many multiprocessors.
constexpr int64_t kTableMultiprocessors = 132;

constexpr int32_t kAny = INT32_MAX;
using enum SelectMethod;
constexpr Rule kRules[] = {
#include "Tuning.inc"
};

static constexpr bool coversEverything(int32_t scoreBytes) {
  return std::ranges::any_of(kRules, [&](const Rule &rule) {
    return rule.scoreBytes == scoreBytes &&
           std::min({rule.k, rule.rows, rule.columns}) == kAny;
  });
}
static_assert(coversEverything(2) && coversEverything(4),
              "tuning.csv needs a last rule for each size of score");

Choice topk::findChoice(ElementType type, const Shape &shape,
                        const DeviceLimits &limits) {
  // A 64-bit score is planned as two of 32 bits, and an 8-bit one as one of 16.
  int bytes = std::max(byteSize(type), 2), scoreBytes = std::min(bytes, 4);
  int64_t columns =
      std::min<int64_t>(int64_t{shape.columns} * bytes / scoreBytes, kAny);
  int64_t rows = std::min<int64_t>(
      shape.rows * kTableMultiprocessors / limits.multiprocessors, kAny);
  const Rule *rule = std::ranges::find_if(kRules, [&](const Rule &rule) {
    return scoreBytes == rule.scoreBytes && shape.k <= rule.k &&
           rows <= rule.rows && columns <= rule.columns;
  });
  return rule->choice;
}

//===----------------------------------------------------------------------===//
// Classes
//===----------------------------------------------------------------------===//

/// Capacities follow the columns and k, so these have four classes an octave.
/// No class straddles a rule's bound, nor half of it, for 64-bit scores.
static Bounds fineBounds(int32_t Rule::*axis) {
  std::set<int32_t> bounds;
  for (uint32_t bound = 1; bound < kAny;
       bound += std::max(std::bit_floor(bound) / 4, 1U))
    bounds.insert(static_cast<int32_t>(bound));
  for (const Rule &rule : kRules)
    bounds.insert({rule.*axis, rule.*axis / 2});
  return {bounds.begin(), bounds.end()};
}

static const Bounds &columnBounds() {
  static const Bounds &bounds = *new Bounds(fineBounds(&Rule::columns));
  return bounds;
}

static const Bounds &kBounds() {
  static const Bounds &bounds = *new Bounds(fineBounds(&Rule::k));
  return bounds;
}

static Bounds rowBounds(const DeviceLimits &limits) {
  static const auto &inTable = *[] {
    auto *rows = new std::set<int32_t>;
    for (const Rule &rule : kRules)
      rows->insert(rule.rows);
    // The blocks of a long row, and the lanes of a short one, change at these.
    rows->insert({1, 16, 33, 44, 1024, 8192, 32768, 65536});
    return rows;
  }();
  Bounds bounds;
  for (int64_t rows : inTable) {
    int64_t most =
        ((rows + 1) * limits.multiprocessors - 1) / kTableMultiprocessors;
    bounds.push_back(rows == kAny ? kAny : std::min<int64_t>(most, kAny));
  }
  return bounds;
}

static Class classOf(const Bounds &bounds, int32_t extent) {
  auto bound = std::ranges::lower_bound(bounds, extent);
  return {bound == bounds.begin() ? 0 : *std::prev(bound) + 1, *bound};
}

static std::vector<Class> classesOf(const Bounds &bounds, int32_t least,
                                    int32_t most) {
  std::vector<Class> classes{classOf(bounds, least)};
  while (classes.back().most < most)
    classes.push_back(classOf(bounds, classes.back().most + 1));
  return classes;
}

//===----------------------------------------------------------------------===//
// Ranges
//===----------------------------------------------------------------------===//

/// Joins the ranges that have one plan and meet face to face on an axis.
static void joinAlong(int32_t Shape::*extent,
                      std::vector<PlannedRange> &ranges) {
  auto face = [&](const PlannedRange &range) {
    ShapeRange shapes = range.shapes;
    shapes.least.*extent = shapes.most.*extent = 0;
    return shapes;
  };
  std::ranges::sort(ranges, {}, [&](const PlannedRange &range) {
    return std::pair(face(range), range.shapes.least.*extent);
  });
  std::vector<PlannedRange> joined;
  for (const PlannedRange &range : ranges) {
    PlannedRange *last = joined.empty() ? nullptr : &joined.back();
    if (last && face(*last) == face(range) && last->plan == range.plan &&
        last->shapes.most.*extent == range.shapes.least.*extent - 1)
      last->shapes.most = range.shapes.most;
    else
      joined.push_back(range);
  }
  ranges = std::move(joined);
}

std::vector<PlannedRange>
topk::planClasses(const ShapeRange &shapes, const DeviceLimits &limits,
                  const std::function<Plan(const Shape &)> &plan) {
  const auto &[least, most] = shapes;
  std::vector<PlannedRange> ranges;
  for (Class rows : classesOf(rowBounds(limits), least.rows, most.rows))
    for (Class k : classesOf(kBounds(), least.k, most.k))
      for (Class columns :
           classesOf(columnBounds(), least.columns, most.columns)) {
        Shape largest{rows.most, columns.most, k.most};
        ranges.push_back(
            {{{rows.least, columns.least, k.least}, largest}, plan(largest)});
      }
  for (auto extent : {&Shape::columns, &Shape::k, &Shape::rows})
    joinAlong(extent, ranges);
  return ranges;
}
