// Score types, directions, NaN orders, tie rules and output orders.

#include "DeviceTest.h"

#include <array>

using namespace topk;
using namespace topk::test;

namespace {

struct Ordering {
  std::string name;
  SelectOptions options;
};

} // namespace

/// Every type meets every order and each pair of a direction and a NaN order,
/// under both tie rules. All 96 combinations would take too long to compile.
static std::vector<Ordering> makeVariants() {
  constexpr std::array kTypes = {
      std::pair{"f32", ElementType::F32}, std::pair{"f16", ElementType::F16},
      std::pair{"bf16", ElementType::BF16}, std::pair{"f64", ElementType::F64}};
  constexpr std::array kOrders = {std::pair{"_any", Order::Any},
                                  std::pair{"_byIndex", Order::Index},
                                  std::pair{"_byValue", Order::Value}};
  std::vector<Ordering> variants;
  for (size_t type = 0; type < kTypes.size(); ++type) {
    for (size_t pair = 0; pair < 4; ++pair) {
      bool largest = pair < 2;
      bool nanHigh = pair % 2 == 0;
      bool tiesLow = (largest == nanHigh) == (type % 2 == 0);
      auto [orderName, order] = kOrders[(type + pair) % kOrders.size()];
      variants.push_back(
          {std::string(kTypes[type].first) +
               (largest ? "_largest" : "_smallest") +
               (nanHigh ? "_nanHigh" : "_nanLow") +
               (tiesLow ? "_tiesLow" : "_tiesHigh") + orderName,
           {.scoreType = kTypes[type].second,
            .indexType = pair == type ? ElementType::I64 : ElementType::I32,
            .largest = largest,
            .nan = nanHigh ? NanOrder::High : NanOrder::Low,
            .ties = tiesLow ? Ties::Low : Ties::High,
            .order = order,
            .relativeIndices = (type + pair) % 4 == 1,
            .kthScore = (type / 2 + pair) % 2 == 0}});
    }
  }
  return variants;
}

namespace {

class Orderings : public DeviceTest {
protected:
  /// Mirrors the row for the smallest, so that it is as hard either way.
  Case caseOf(const Row &row, int32_t k) const {
    return {.options = options,
            .k = k,
            .rows = {options.largest ? row : negated(type, row)},
            .plan = kSmallPlan};
  }

  SelectOptions options = makeVariants()[GetParam().variant].options;
  ElementType type = options.scoreType;
};

TEST_P(Orderings, BenchmarkDistributions) {
  forEachRow(benchmarkDistributions(), type, 3001,
             [&](const Row &row) { expectExact(caseOf(row, 100)); });
}

TEST_P(Orderings, HostileDistributions) {
  forEachRow(hostileDistributions(), type, 3001, [&](const Row &row) {
    expectExactAtAnyCapacity(caseOf(row, 100));
  });
}

// The boundary then falls among the worst scores: the other infinity and NaN.
TEST_P(Orderings, NearlyTheWholeRow) {
  forEachRow(hostileDistributions(), type, 260,
             [&](const Row &row) { expectExact(caseOf(row, 250)); });
}

TEST_P(Orderings, KAroundAndAboveTheSortCapacity) {
  int32_t capacity = kSmallPlan.schedule.sortCapacity;
  // Raw bits and special values: few ties, and nothing but ties.
  forEachRow(hostileDistributions().first(2), type, 1500, [&](const Row &row) {
    for (int32_t k : {capacity, capacity + 1, 3 * capacity - 5}) {
      Case description = caseOf(row, k);
      description.starts = {11};
      description.limits = {1489, k - 3};
      expectExact(description);
    }
  });
}

TEST_P(Orderings, ShortAndEmptyWindows) {
  forEachRow(hostileDistributions().first(2), type, 200, [&](const Row &row) {
    Case description = caseOf(row, 40);
    description.starts = {9};
    description.limits = {0, 1, 39, 40, 41};
    expectExactAtAnyCapacity(description);
  });
}

TEST_P(Orderings, EveryMisalignment) {
  // The winners are the first and the last few, which no whole vector holds.
  Row row = normal(type, 531, random);
  for (size_t column = 0; column < 8; ++column)
    row[column] = row[row.size() - 1 - column] = encodeScore(type, 9);
  for (int32_t offset = 0; offset < 16 / byteSize(type); ++offset) {
    SCOPED_TRACE(offset);
    Case description = caseOf(row, 20);
    description.scoreLayout.offset = offset;
    description.resultLayout.offset = offset;
    expectExact(description);
  }
}

TOPK_RUN_ON(Orderings, allDevices(), namesOf(makeVariants()));

} // namespace
