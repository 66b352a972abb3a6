// Inputs with more candidates than a buffer holds.

#include "DeviceTest.h"

#include "Support/Misleading.h"

#include <algorithm>
#include <array>

using namespace topk;
using namespace topk::test;

namespace {

class FullBuffers : public DeviceTest {
protected:
  template <typename Body>
  static void forEachTightSize(Body body) {
    for (int32_t columns : {4095, 4096, 4097, 16384})
      for (int32_t k : {512, 2048})
        body(columns, k);
  }
};

TEST_P(FullBuffers, OneCoarseBinGivesTheLastK) {
  forEachTightSize([&](int32_t columns, int32_t k) {
    expectSelected({.k = k, .rows = {tight(kF32, columns)}},
                   range(columns - k, columns));
  });
}

TEST_P(FullBuffers, OneNegativeCoarseBinGivesTheFirstK) {
  forEachTightSize([&](int32_t columns, int32_t k) {
    expectSelected({.k = k, .rows = {negated(kF32, tight(kF32, columns))}},
                   range(0, k));
  });
}

TEST_P(FullBuffers, OneCoarseBinAtAStartInPaddedRows) {
  constexpr int32_t kStart = 37;
  forEachTightSize([&](int32_t length, int32_t k) {
    auto windowOver = [&](const Row &scores) {
      // The scores on either side of the window would win if they were seen.
      Row row = constant(kF32, kStart + length + 6, 100);
      std::ranges::copy(scores, row.begin() + kStart);
      return Case{.k = k,
                  .rows = {row},
                  .starts = {kStart},
                  .limits = {length},
                  .batch = 2,
                  .scoreLayout = {.rowStride = std::ssize(row) + 13}};
    };
    int32_t end = kStart + length;
    expectSelected(windowOver(tight(kF32, length)), range(end - k, end));
    expectSelected(windowOver(negated(kF32, tight(kF32, length))),
                   range(kStart, kStart + k));
  });
}

TEST_P(FullBuffers, WinnersBehindAPlateauOfZeros) {
  Row row = constant(kF32, 8320, 0);
  for (int value = 1; value <= 100; ++value)
    row[8219 + value] = encodeScore(kF32, value);
  expectSelected({.k = 2048, .rows = {row}},
                 range(0, 1948) + range(8220, 8320));
}

TEST_P(FullBuffers, AThirdOfAVocabularyInTwoBinades) {
  std::uniform_real_distribution<> crowd(2, 8);
  std::uniform_real_distribution<> rest(-8, 1.9);
  Row row(248320);
  for (size_t column = 0; column < row.size(); ++column)
    row[column] =
        encodeScore(kF32, column < 93000 ? crowd(random) : rest(random));
  std::ranges::shuffle(row, random);
  expectExactAtAnyCapacity({.k = 16, .rows = {row}});
}

TEST_P(FullBuffers, ScoresThatShareThreeKeyBytes) {
  // Each of the two values has more copies than the buffer has room.
  Row row(16384);
  for (Bits &score : row)
    score = encodeScore(kF32, 1) + random() % 2;
  for (int32_t k : {1, 512, 2048, 12000})
    expectExactAtAnyCapacity({.k = k, .rows = {row}, .plan = kSmallPlan});

  for (Bits &score : row)
    score = encodeScore(kF32, 1) + random() % 256;
  expectExactAtAnyCapacity({.k = 2048, .rows = {row}});
  expectExactAtAnyCapacity({.k = 2048, .rows = {negated(kF32, row)}});
}

TEST_P(FullBuffers, KAboveTheCapacity) {
  expectExactAtAnyCapacity(
      {.k = 5000, .rows = {normal(kF32, 20000, random)}, .plan = kSmallPlan});
}

TEST_P(FullBuffers, EveryCapacityGivesTheSameSet) {
  Trial trial(
      *device,
      {.k = 20, .rows = {normal(kF32, 700, random)}, .plan = kSmallPlan});
  for (int32_t capacity = 0; capacity <= 130; ++capacity)
    ASSERT_TRUE(isExact(trial.run(executor, capacity))) << capacity;
}

TEST_P(FullBuffers, OneBucketOfASortHoldsNearlyAll) {
  Plan plan = kSmallPlan;
  plan.schedule.sortCapacity = 1024;
  expectExact({.options = {.order = Order::Value},
               .k = 1000,
               .rows = {crowding(1000, random)},
               .plan = plan});
}

TOPK_RUN_ON(FullBuffers, allDevices());

} // namespace
