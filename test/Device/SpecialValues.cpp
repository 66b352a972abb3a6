// NaNs, zeros, infinities and ties, each with its answer spelled out.

#include "DeviceTest.h"

#include <algorithm>

using namespace topk;
using namespace topk::test;

namespace {

class SpecialValues : public DeviceTest {
protected:
  /// 4096 NaNs, with finite scores in the columns 100..104 and 4000..4004.
  Row nansWithTenFinite() {
    Row row = nans(kF32, 4096, random);
    for (int64_t column : range(100, 105) + range(4000, 4005))
      row[column] = encodeScore(kF32, static_cast<double>(column));
    return row;
  }
};

TEST_P(SpecialValues, HighNansBeatFiniteScores) {
  expectSelected({.k = 512, .rows = {nansWithTenFinite()}},
                 range(0, 100) + range(105, 517));
}

TEST_P(SpecialValues, LowNansFillUpAfterFiniteScores) {
  expectSelected({.options = {.nan = NanOrder::Low},
                  .k = 512,
                  .rows = {nansWithTenFinite()},
                  .plan = kSmallPlan},
                 range(0, 507) + range(4000, 4005));
}

TEST_P(SpecialValues, LowNansFallInTheLastBin) {
  Plan plan = kSmallPlan;
  plan.schedule.method = SelectMethod::Histogram;
  expectSelected({.options = {.nan = NanOrder::Low},
                  .k = 10,
                  .rows = {nansWithTenFinite()},
                  .plan = plan},
                 range(100, 105) + range(4000, 4005));
}

TEST_P(SpecialValues, AllNansTieWhateverTheirBits) {
  Case description{.k = 512, .rows = {nans(kF32, 4096, random)}};
  expectSelected(description, range(0, 512));
  description.options.nan = NanOrder::Low;
  description.plan = kSmallPlan;
  expectSelected(description, range(0, 512));
}

TEST_P(SpecialValues, NanLiesBeyondInfinity) {
  Row row = constant(kF32, 3000, kInfinity);
  row.back() = nans(kF32, 1, random).front();
  expectSelected({.k = 4, .rows = {row}}, {0, 1, 2, 2999});

  row = negated(kF32, row);
  std::ranges::reverse(row);
  expectSelected({.options = {.nan = NanOrder::Low},
                  .k = 4,
                  .rows = {row},
                  .plan = kSmallPlan},
                 {1, 2, 3, 4});
}

TEST_P(SpecialValues, ZerosOfBothSignsTie) {
  for (int32_t columns : {9, 65, 4001}) {
    Row row(columns, encodeScore(kF32, 1));
    for (int32_t column = 0; column + 1 < columns; ++column)
      row[column] = encodeScore(kF32, column % 2 ? 0.0 : -0.0);
    expectSelected({.k = 8, .rows = {row}}, range(0, 7) + Indices{columns - 1});
  }
}

TEST_P(SpecialValues, SubnormalsKeepTheirOrder) {
  Row row(3000);
  for (size_t column = 0; column < row.size(); ++column)
    row[column] = column;
  expectSelected({.k = 100, .rows = {row}}, range(2900, 3000));
}

TEST_P(SpecialValues, MinusInfinityIsAScoreAndNotPadding) {
  expectSelected({.k = 100, .rows = {constant(kF32, 3000, -kInfinity)}},
                 range(0, 100));
}

TEST_P(SpecialValues, EqualScoresComeInIndexOrderInAnyBatch) {
  constexpr int32_t kCount = 64;
  for (int32_t batch : {1, 300}) {
    Trial trial(*device, {.options = {.order = Order::Value},
                          .k = kCount,
                          .rows = {constant(kF32, 1000, 1)},
                          .batch = batch});
    for (int run = 0; run < (isGpu() ? 20 : 1); ++run) {
      ASSERT_TRUE(isExact(trial.run(executor)));
      for (int32_t row = 0; row < batch; ++row)
        ASSERT_EQ(trial.indices(row), range(0, kCount)) << "row " << row;
    }
  }
}

TEST_P(SpecialValues, IntegersThatRoundToOneFloatKeepTheirOrder) {
  for (ElementType type : {ElementType::I32, ElementType::I64}) {
    bool largest = type == ElementType::I32;
    Bits highest = reference::paddingScore(type, /*largest=*/false);
    // The most extreme integers come last, after a plateau that is close by.
    Row row(3000, largest ? highest - 20 : highest + 21);
    for (int i = 0; i < 20; ++i)
      row[2999 - i] = largest ? highest - i : highest + 1 + i;
    Case description{.options = {.scoreType = type, .largest = largest},
                     .k = 30,
                     .rows = {row},
                     .plan = kSmallPlan};
    expectSelected(description, range(0, 10) + range(2980, 3000));

    description.limits = {3000, 7};
    forEveryDistribution(type, 3000, [&](const Row &drawn) {
      description.rows = {drawn};
      expectExact(description);
    });
  }
}

TEST_P(SpecialValues, EveryOtherTypeKeepsItsOrderAndItsBits) {
  using enum ElementType;
  expectSelected({.options = {.scoreType = U8, .order = Order::Value},
                  .k = 2,
                  .rows = {{200, 0, 5}}},
                 {0, 2});
  for (ElementType type : {I8, I16, U8, U16, U32, U64, F8E4M3, F8E5M2}) {
    // Every top byte, with 300 results so that each of them is written back.
    Row bytes(256);
    for (Bits byte = 0; byte < bytes.size(); ++byte)
      bytes[byte] = byte << (8 * byteSize(type) - 8);
    Case description{.options = {.scoreType = type,
                                 .largest = byteSize(type) != 2,
                                 .order = Order::Value,
                                 .kthScore = true},
                     .k = 300,
                     .rows = {bytes},
                     .scoreLayout = {.offset = 3},
                     .plan = kSmallPlan};
    expectExact(description);
    description.k = 40;
    forEveryDistribution(type, 3000, [&](const Row &drawn) {
      description.rows = {drawn};
      expectExact(description);
    });
  }
}

TOPK_RUN_ON(SpecialValues, allDevices());

} // namespace
