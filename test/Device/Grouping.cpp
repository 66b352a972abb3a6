// Grouping the choices of experts by expert.

#include "DeviceTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class Grouping : public DeviceTest {
protected:
  /// The outputs, in the order of an answer.
  enum Output { Positions, Labels, Total, Starts, Listed };

  static Row toRow(const Indices &ids) { return {ids.begin(), ids.end()}; }

  /// Four experts and blocks of two, with every output.
  static Call callOf(const Indices &ids, int32_t slots,
                     const std::string &options = "") {
    return {.program = parseProgramName(
                "group(experts=4, block_size=2, ids=i64, starts=yes,"
                " listed=yes" +
                options + ")"),
            .k = slots,
            .rows = {toRow(ids)},
            .plan = kWarpPlan};
  }

  static Indices read(const Trial &trial, Output output) {
    Indices elements;
    for (Bits bits : trial.output(output, 0))
      elements.push_back(static_cast<int32_t>(bits));
    return elements;
  }

  /// A few of the ids are strays.
  Row drawIds(int32_t count, int32_t experts) {
    Row ids(count);
    for (Bits &id : ids)
      id = random() % (experts + 2) - 1;
    return ids;
  }
};

TEST_P(Grouping, ListsEachExpertsPositionsInOrder) {
  Trial trial = expectAnswer(callOf({3, 0, 3, 1, 0, 3}, 12));
  EXPECT_EQ(read(trial, Positions),
            (Indices{1, 4, 3, 6, 0, 2, 5, 6, 6, 6, 6, 6}));
  EXPECT_EQ(read(trial, Labels), (Indices{0, 1, 3, 3, -1, -1}));
  EXPECT_EQ(read(trial, Total), Indices{8});
  EXPECT_EQ(read(trial, Starts), (Indices{0, 2, 4, 4, 8}));
}

TEST_P(Grouping, NoIdsGiveOnlyPadding) {
  Trial trial = expectAnswer(callOf({}, 2));
  EXPECT_EQ(read(trial, Positions), (Indices{0, 0}));
  EXPECT_EQ(read(trial, Total), Indices{0});
}

TEST_P(Grouping, StraysAreDroppedOrComeFirst) {
  // The third would be an expert if it were cut to 32 bits.
  Indices ids = {-1, 2, (int64_t{1} << 32) + 2, 4, INT64_MIN, INT64_MAX};
  Trial dropped = expectAnswer(callOf(ids, 4));
  EXPECT_EQ(read(dropped, Positions), (Indices{1, 6, 6, 6}));
  EXPECT_EQ(read(dropped, Listed), (Indices{-1, 1, -1, -1, -1, -1}));

  Trial first = expectAnswer(callOf(ids, 8, ", strays=counted"));
  EXPECT_EQ(read(first, Positions), (Indices{0, 2, 3, 4, 5, 6, 1, 6}));
  EXPECT_EQ(read(first, Labels), (Indices{-1, -1, -1, 2}));
  EXPECT_EQ(read(first, Total), (Indices{8, 3}));
  EXPECT_EQ(read(first, Starts), (Indices{6, 6, 6, 8, 8}));
}

TEST_P(Grouping, TheTotalStaysInsideShortOutputs) {
  Trial trial = expectAnswer(callOf({3, 0, 3, 1, 0, 3}, 5));
  EXPECT_EQ(read(trial, Positions), (Indices{1, 4, 3, 6, 0}));
  EXPECT_EQ(read(trial, Total), Indices{4});
  EXPECT_EQ(read(trial, Starts).back(), 8);

  Call call = callOf({3, 0, 3, 1, 0, 3}, 12);
  call.labelColumns = 1;
  EXPECT_EQ(read(expectAnswer(call), Total), Indices{2});
}

TEST_P(Grouping, AMapAppliesToTheIdsOrToTheLabels) {
  auto ask = [&](const std::string &options) {
    Call call = callOf({0, 1, 2, 3, 0}, 8, ", expert_map=i32" + options);
    call.inputs["expert_map"].rows = {toRow({1, -1, 0, 9})};
    return expectAnswer(call);
  };
  Trial ids = ask("");
  EXPECT_EQ(read(ids, Positions), (Indices{2, 5, 0, 4, 5, 5, 5, 5}));
  EXPECT_EQ(read(ids, Labels), (Indices{0, 1, -1, -1}));
  Trial labels = ask(", map_labels=yes");
  EXPECT_EQ(read(labels, Positions), (Indices{0, 4, 1, 5, 2, 5, 3, 5}));
  EXPECT_EQ(read(labels, Labels), (Indices{1, -1, 0, -1}));
}

TEST_P(Grouping, EveryTeamKeepsTheOrder) {
  Plan oneThread = kNetworkPlan, oneCounter = kSmallPlan;
  oneThread.schedule.threads = 1;
  oneThread.schedule.rowsPerBlock = 32;
  oneCounter.schedule.capacity = 0;
  Call call = {
      .program = parseProgramName("group(experts=40, block_size=24)"),
      .k = 2500,
      .rows = {drawIds(1501, 40), drawIds(1501, 2), Row(1501, /*value=*/39)}};
  for (const Plan &plan : {oneThread, kNetworkPlan, kWarpPlan, kSmallPlan,
                           oneCounter, clusterPlan(), kGridPlan}) {
    call.plan = plan;
    expectAnswer(call);
  }
}

TEST_P(Grouping, TheEnginesShapesAsPlanned) {
  struct Batch {
    int32_t tokens, experts, blockSize;
  };
  std::vector<Batch> batches = {
      {1, 256, 16}, {4, 3, 2}, {600, 896, 64}, {2, 4095, 1}};
  if (isGpu())
    for (int32_t tokens : {1, 16, 128, 500, 2048, 16'384, 300'000})
      for (int32_t experts : {8, 256, 896})
        batches.push_back({tokens, experts, tokens < 200 ? 16 : 128});
  for (auto [tokens, experts, blockSize] : batches)
    expectAnswer({.program = {"group",
                              {{"experts", std::to_string(experts)},
                               {"block_size", std::to_string(blockSize)},
                               {"strays", "listed"}}},
                  .k = 8 * tokens + (experts + 1) * (blockSize - 1),
                  .rows = {drawIds(8 * tokens, experts)}});
}

TOPK_RUN_ON(Grouping, allDevices());

} // namespace
