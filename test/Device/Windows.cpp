// Windows, short rows and padding.

#include "DeviceTest.h"
#include "Support/Errors.h"

#include <limits>

using namespace topk;
using namespace topk::test;

constexpr int32_t kRowLength = 1500;
constexpr int32_t kCount = 64;

namespace {

class Windows : public DeviceTest {
protected:
  /// Gives `description` a row for each pair of a start and a limit.
  static void addPairs(Case &description, const Indices &starts,
                       const Indices &limits) {
    for (int64_t start : starts) {
      for (int64_t limit : limits) {
        description.starts.push_back(start);
        description.limits.push_back(limit);
      }
    }
  }

  /// Windows that lie inside the row, across its ends and beyond them.
  template <typename Bound>
  void expectClamped(const SelectOptions &options) {
    constexpr int64_t kLeast = std::numeric_limits<Bound>::min();
    constexpr int64_t kMost = std::numeric_limits<Bound>::max();
    Case description{.options = options,
                     .k = kCount,
                     .rows = {normal(options.scoreType, kRowLength, random)},
                     .plan = kSmallPlan};
    addPairs(
        description,
        {kLeast, -kMost + 200, -5, 0, 3, kRowLength - 9, kRowLength, kMost},
        {kLeast, -1, 0, 70, kRowLength + 20, kMost});
    expectExact(description);
  }
};

TEST_P(Windows, LengthsAreClampedAndShortRowsPadded) {
  auto expectLength = [&](int64_t length, int64_t begin, int64_t end) {
    SCOPED_TRACE(length);
    expectSelected(
        {.k = kCount, .rows = {ramp(kF32, kRowLength)}, .limits = {length}},
        Indices(kCount - (end - begin), -1) + range(begin, end));
  };
  expectLength(-1, 0, 0);
  expectLength(0, 0, 0);
  expectLength(1, 0, 1);
  expectLength(kCount - 1, 0, kCount - 1);
  expectLength(kCount, 0, kCount);
  expectLength(kCount + 1, 1, kCount + 1);
  expectLength(kRowLength + 1, kRowLength - kCount, kRowLength);
}

TEST_P(Windows, StartsAreClampedAfterTheEndIsFound) {
  auto expectWindow = [&](int64_t start, int64_t length, int64_t begin,
                          int64_t end) {
    SCOPED_TRACE(start);
    expectSelected({.k = kCount,
                    .rows = {ramp(kF32, kRowLength)},
                    .starts = {start},
                    .limits = {length}},
                   Indices(kCount - (end - begin), -1) + range(begin, end));
  };
  expectWindow(-10, 5, 0, 0);
  expectWindow(-10, 30, 0, 20);
  expectWindow(-10, 210, 200 - kCount, 200);
  expectWindow(-10, kRowLength + 20, kRowLength - kCount, kRowLength);
  expectWindow(kRowLength - 3, 100, kRowLength - 3, kRowLength);
  expectWindow(kRowLength, 100, 0, 0);
  expectWindow(kRowLength + 7, 100, 0, 0);
}

TEST_P(Windows, AStartAloneRunsToTheRowsEnd) {
  expectExactAtAnyCapacity(
      {.k = kCount,
       .rows = {negated(kF32, ramp(kF32, kRowLength))},
       .starts = {-7, 501, kRowLength - 2, kRowLength + 1}});
}

TEST_P(Windows, EveryShortHeadAndTail) {
  Case description{.k = 3, .plan = kSmallPlan};
  description.rows = {ramp(kF32, 40), negated(kF32, ramp(kF32, 40)),
                      normal(kF32, 40, random)};
  addPairs(description, range(0, 5), range(0, 14));
  expectExact(description);
}

TEST_P(Windows, Int32BoundsDoNotWrap) { expectClamped<int32_t>({}); }

TEST_P(Windows, Int64BoundsDoNotWrap) {
  SelectOptions options{.boundType = ElementType::I64, .relativeIndices = true};
  expectClamped<int64_t>(options);

  // Cut to 32 bits, these would be the window [5, 105).
  constexpr int64_t kHigh = int64_t{1} << 32;
  Case description{.options = options,
                   .k = kCount,
                   .rows = {normal(kF32, kRowLength, random)},
                   .plan = kSmallPlan};
  addPairs(description, {5, kHigh + 5, 5 - kHigh}, {100, kHigh + 100});
  expectExact(description);
}

TEST_P(Windows, LimitsMayBeEnds) {
  SelectOptions options{.indexType = ElementType::I64, .limitsAreEnds = true};
  expectClamped<int32_t>(options);
  expectSelected({.options = options,
                  .k = kCount,
                  .rows = {ramp(kF32, kRowLength)},
                  .starts = {300},
                  .limits = {1000},
                  .plan = kSmallPlan},
                 range(1000 - kCount, 1000));
}

TEST_P(Windows, RelativeIndicesCountFromTheClampedBegin) {
  expectSelected(
      {.options = {.boundType = ElementType::I64, .relativeIndices = true},
       .k = kCount,
       .rows = {ramp(kF32, kRowLength)},
       .starts = {301, -50},
       .limits = {1000, 1050},
       .plan = kSmallPlan},
      range(1000 - kCount, 1000));
}

TEST_P(Windows, RowsShareALimitThatIsThenDivided) {
  Trial trial =
      expectExact({.options = {.order = Order::Index, .nextN = 3, .divisor = 4},
                   .k = 2,
                   .rows = {ramp(kF32, kRowLength)},
                   .limits = {401, 5, 1, INT32_MIN, INT32_MAX},
                   .plan = kSmallPlan});
  // The first three lengths are 399, 400 and 401, divided by 4.
  EXPECT_EQ(trial.indices(0), (Indices{97, 98}));
  EXPECT_EQ(trial.indices(1), (Indices{98, 99}));
  EXPECT_EQ(trial.indices(3), (Indices{-1, -1}));
  EXPECT_EQ(trial.indices(4), (Indices{0, -1}));
  EXPECT_EQ(trial.indices(9), (Indices{-1, -1}));
}

TEST_P(Windows, EachRowsKIsClamped) {
  Trial trial =
      expectExactAtAnyCapacity({.options = {.order = Order::Value,
                                            .kthScore = true,
                                            .ks = Integers::I64},
                                .k = 3,
                                .rows = {ramp(kF32, kRowLength)},
                                .ks = {2, 0, -4, 3, (int64_t{1} << 32) + 1},
                                .plan = kSmallPlan});
  EXPECT_EQ(trial.indices(0), (Indices{1499, 1498, -1}));
  EXPECT_EQ(trial.indices(2), (Indices{-1, -1, -1}));
  EXPECT_EQ(trial.indices(4), (Indices{1499, 1498, 1497}));
}

TEST_P(Windows, ThePadIndexIsTheCallers) {
  expectSelected({.k = 5, .rows = {ramp(kF32, 3)}, .padIndex = 77},
                 {0, 1, 2, 77, 77});
}

TEST_P(Windows, KAboveTheWidthGivesTheWholeRow) {
  expectSelected({.k = 1000, .rows = {normal(kF32, 300, random)}},
                 Indices(700, -1) + range(0, 300));
}

TEST_P(Windows, KAroundTheWidth) {
  for (int32_t columns : {1, 2, 33, 1025})
    for (int32_t k : {1, columns - 1, columns, columns + 1})
      if (k > 0)
        expectExactAtAnyCapacity({.k = k,
                                  .rows = {normal(kF32, columns, random)},
                                  .plan = kSmallPlan});
}

TEST_P(Windows, NoColumnsGiveOnlyPadding) {
  expectSelected({.k = 3, .rows = {Row()}, .batch = 2}, {-1, -1, -1});
}

TEST_P(Windows, NoRowsAreNoError) {
  expectExact({.k = 3, .rows = {ramp(kF32, 10)}, .batch = 0});
}

TEST_P(Windows, KBelowOneIsAnError) {
  Trial trial(*device, {.k = 1, .rows = {ramp(kF32, 10)}});
  const SelectArguments &placed = trial.deviceArguments();
  Dispatcher dispatcher(executor, ProgramName{"select"});
  for (int32_t k : {0, -1}) {
    Binding binding(dispatcher.binder());
    binding.addMatrix(placed.scores);
    EXPECT_THAT(
        [&] { binding.addMatrix(denseMatrix(placed.indices.data, 1, k)); },
        isRefused("k ("));
  }
}

TOPK_RUN_ON(Windows, allDevices());

} // namespace
