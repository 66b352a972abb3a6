// Offsets, page tables and pools.

#include "DeviceTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class IndexMaps : public DeviceTest {};

TEST_P(IndexMaps, AnOffsetLeavesThePaddingAlone) {
  expectSelected(
      {.options = {.relativeIndices = true, .offsets = Integers::I32},
       .k = 4,
       .rows = {ramp(kF32, 50)},
       .starts = {20},
       .limits = {3},
       .offsets = {1000},
       .plan = kSmallPlan},
      {-1, 1000, 1001, 1002});
}

TEST_P(IndexMaps, APageOutsideTheTableGivesThePadding) {
  Trial trial =
      expectExactAtAnyCapacity({.options = {.order = Order::Value,
                                            .table = Integers::I32,
                                            .tableRows = Integers::I64,
                                            .tableStarts = Integers::I32,
                                            .pageSize = 4,
                                            .rawIndices = true},
                                .k = 3,
                                .rows = {ramp(kF32, 10)},
                                .tableStarts = {0, 0, 1, -2, 0, 0},
                                .tableRows = {0, 1, 0, 0, 2, int64_t{1} << 32},
                                .table = {{7, 5, 3}, {10, 20, 30}},
                                .plan = kSmallPlan});
  // The winners are 9, 8 and 7.
  EXPECT_EQ(trial.indices(0), (Indices{13, 12, 23}));
  EXPECT_EQ(trial.indices(1), (Indices{121, 120, 83}));
  EXPECT_EQ(trial.indices(2), (Indices{-1, -1, 15}));
  EXPECT_EQ(trial.indices(3), (Indices{29, 28, -1}));
  EXPECT_EQ(trial.indices(4), (Indices{-1, -1, -1}));
  EXPECT_EQ(trial.indices(5), (Indices{-1, -1, -1}));
}

TEST_P(IndexMaps, APageThatIsAbsentOrTooHighGivesThePadding) {
  constexpr int64_t kLastPage = INT32_MAX / 64;
  Trial trial = expectExact(
      {.options = {.table = Integers::I64, .pageSize = 64},
       .rows = {ramp(kF32, 40)},
       .table = {{-1}, {kLastPage}, {kLastPage + 1}, {int64_t{1} << 32}},
       .batch = 4,
       .padIndex = -7,
       .plan = kSmallPlan});
  for (int32_t row = 0; int64_t index : {-7, INT32_MAX - 24, -7, -7})
    EXPECT_EQ(trial.indices(row++), Indices{index});
}

TEST_P(IndexMaps, BoundsGiveEachRowItsRequest) {
  Trial trial = expectExact({.options = {.table = Integers::I32,
                                         .tableRows = Integers::I32,
                                         .tableRowsAreBounds = true},
                             .rows = {ramp(kF32, 2)},
                             .tableRows = {0, 2, 2, 3},
                             .table = {{0, 10}, {0, 20}, {0, 30}},
                             .batch = 4,
                             .plan = kSmallPlan});
  for (int32_t row = 0; int64_t index : {10, 10, 30, -1})
    EXPECT_EQ(trial.indices(row++), Indices{index});
}

TEST_P(IndexMaps, TheTailFollowsTheLastPool) {
  Trial trial = expectExactAtAnyCapacity({.options = {.order = Order::Value,
                                                      .relativeIndices = true,
                                                      .tails = Integers::I32,
                                                      .poolSize = 3,
                                                      .values = false},
                                          .k = 2,
                                          .rows = {ramp(kF32, 600)},
                                          .starts = {5},
                                          .limits = {500, 1, 0, 2},
                                          .tails = {1502, 4, 2, -1},
                                          .plan = kSmallPlan});
  EXPECT_EQ(trial.indices(0),
            (Indices{1497, 1498, 1499, 1494, 1495, 1496, 1500, 1501}));
  EXPECT_EQ(trial.indices(1), range(0, 4) + Indices(4, -1));
  EXPECT_EQ(trial.indices(2), range(0, 2) + Indices(6, -1));
  EXPECT_EQ(trial.indices(3), range(3, 6) + range(0, 3) + Indices(2, -1));
}

TOPK_RUN_ON(IndexMaps, nativeDevices());

} // namespace
