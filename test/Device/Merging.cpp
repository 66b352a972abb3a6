// Selecting among pairs of a value and a global index.

#include "DeviceTest.h"

#include <algorithm>

using namespace topk;
using namespace topk::test;

namespace {

class Merging : public DeviceTest {
protected:
  Indices merge(const std::string &options, int32_t k,
                const std::vector<double> &values, const Indices &indices) {
    return expectAnswerWithAndWithoutBuffers(
               Call{.program =
                        parseProgramName("merge(indices=i64, " + options + ")"),
                    .k = k,
                    .rows = {rowOf(kF32, values)},
                    .inputs = {{"indices",
                                {{Row(indices.begin(), indices.end())}}}},
                    .plan = kSmallPlan})
        .indices(0);
  }
};

TEST_P(Merging, TiesGoByTheGlobalIndex) {
  constexpr int64_t kFar = int64_t{1} << 40;
  std::vector<double> values = {1, 1, 2, 1, 1, kNan};
  Indices indices = {INT64_MAX, kFar + 1, 9, kFar, 7, 8};
  EXPECT_EQ(merge("order=value", 4, values, indices), (Indices{8, 9, 7, kFar}));
  EXPECT_EQ(merge("order=index, smallest=yes, ties_high=yes, nan_low=yes", 3,
                  values, indices),
            (Indices{8, kFar + 1, INT64_MAX}));
}

TEST_P(Merging, PaddingIsSkippedWhateverItsValue) {
  EXPECT_EQ(
      merge("order=value", 3, {kNan, -kInfinity, 9, 0}, {-1, 5, INT64_MIN, 6}),
      (Indices{6, 5, -1}));
  EXPECT_EQ(merge("order=value", 2, {1, 2}, {-1, -2}), (Indices{-1, -1}));
  EXPECT_EQ(merge("order=value", 1, {}, {}), Indices{-1});
}

TEST_P(Merging, ARepeatedIndexCountsEachTime) {
  EXPECT_EQ(merge("order=value", 3, {1, 2, 2, 2, 2}, {0, 4, 5, 4, 4}),
            (Indices{4, 4, 4}));
}

TEST_P(Merging, ShardsGiveWhatTheWholeRowWould) {
  constexpr int32_t kWanted = 100;
  // The first shard is short, and so pads its result.
  constexpr std::array kBounds = {0, 40, 700, 1500, 3000};
  forEveryDistribution(kF32, kBounds.back(), [&](const Row &row) {
    Case whole = {.options = {.order = Order::Value},
                  .k = kWanted,
                  .rows = {row},
                  .plan = kSmallPlan};
    Case shards = whole;
    for (size_t shard = kBounds.size() - 1; shard-- > 0;) {
      shards.starts.push_back(kBounds[shard]);
      shards.limits.push_back(kBounds[shard + 1] - kBounds[shard]);
    }
    Trial parts = expectExact(shards);
    Row values, indices;
    for (int32_t shard = 0; shard < std::ssize(shards.starts); ++shard)
      for (int64_t index : parts.indices(shard)) {
        values.push_back(row[std::max<int64_t>(index, 0)]);
        indices.push_back(index);
      }
    Call call = {.program = parseProgramName("merge(order=value)"),
                 .k = kWanted,
                 .rows = {values},
                 .inputs = {{"indices", {{indices}}}}};
    Indices answer = expectExact(whole).indices(0);
    for (std::optional<Plan> plan :
         {std::optional<Plan>(), {clusterPlan()}, {kGridPlan}}) {
      call.plan = plan;
      EXPECT_EQ(expectAnswerWithAndWithoutBuffers(call).indices(0), answer);
    }
  });
}

TOPK_RUN_ON(Merging, nativeDevices());

} // namespace
