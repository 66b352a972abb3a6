// Looks shapes up in the table that tuning.csv holds.

#include "Planner.h"

#include <algorithm>

using namespace topk;

namespace {
/// The choice for shapes up to the given ones. The first rule that holds wins.
struct Rule {
  int32_t scoreBytes, k, rows, columns;
  Choice choice;
};
} // namespace

/// A rule's rows are for a device with this many multiprocessors.
constexpr int64_t kTableMultiprocessors = 132;

constexpr int32_t kAny = INT32_MAX;
using enum SelectMethod;
constexpr Rule kRules[] = {
#include "Tuning.inc"
};

Plan topk::planSelect(const SelectOptions &options, const Shape &shape,
                      const DeviceLimits &limits) {
  // A 64-bit score is planned as two of 32 bits.
  int scoreBytes = std::min(byteSize(options.scoreType), 4);
  int64_t columns =
      int64_t{shape.columns} * byteSize(options.scoreType) / scoreBytes;
  int64_t rows = shape.rows * kTableMultiprocessors / limits.multiprocessors;
  const Rule *rule = std::ranges::find_if(kRules, [&](const Rule &rule) {
    return scoreBytes == rule.scoreBytes && shape.k <= rule.k &&
           std::min<int64_t>(rows, kAny) <= rule.rows &&
           std::min<int64_t>(columns, kAny) <= rule.columns;
  });
  return completePlan(rule->choice, options, shape, limits);
}

static constexpr bool coversEverything(int32_t scoreBytes) {
  return std::ranges::any_of(kRules, [&](const Rule &rule) {
    return rule.scoreBytes == scoreBytes &&
           std::min({rule.k, rule.rows, rule.columns}) == kAny;
  });
}
static_assert(coversEverything(2) && coversEverything(4),
              "tuning.csv needs a last rule for each size of score");
