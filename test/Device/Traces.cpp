// Each path is reached, and the trace tells the truth about it.

#include "DeviceTest.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::test;
using testing::Contains;
using testing::Each;
using testing::Field;

static auto tookPath(SelectPath path) {
  return Field("label", &RowTrace::label, static_cast<int32_t>(path));
}

namespace topk {
static void PrintTo(const RowTrace &trace, std::ostream *out) {
  *out << "{label " << trace.label << ", " << trace.candidates
       << " candidates, " << trace.overflows << " overflows, " << trace.reads
       << " reads}";
}
} // namespace topk

namespace {

/// A guess may miss, so where a path depends on one, the test offers several
/// rows and asks that one of them takes it.
class Traces : public DeviceTest {
protected:
  /// The planner's own plan need not make a guess.
  static constexpr Plan kGuessing{{.threads = 512, .capacity = 8192}};

  std::vector<RowTrace> tracesOf(Case description) {
    description.plan = description.plan.value_or(kGuessing);
    return expectExact(description).traces();
  }
};

TEST_P(Traces, ShortRow) {
  std::vector<RowTrace> traces = tracesOf({.k = 64,
                                           .rows = {normal(kF32, 1000, random)},
                                           .limits = {0, 63, 64, 65}});
  EXPECT_THAT(std::span(traces).first(3), Each(tookPath(SelectPath::ShortRow)));
  EXPECT_THAT(traces[3], Not(tookPath(SelectPath::ShortRow)));
}

TEST_P(Traces, OnePassReadsTheRowOnce) {
  Case description{.k = 512, .rows = std::vector<Row>(4)};
  for (Row &row : description.rows)
    row = normal(kF32, 16384, random);
  EXPECT_THAT(tracesOf(description),
              Contains(AllOf(
                  tookPath(SelectPath::OnePass),
                  Field("candidates", &RowTrace::candidates, testing::Ge(512)),
                  Field("overflows", &RowTrace::overflows, 0),
                  Field("reads", &RowTrace::reads, 1))));
}

TEST_P(Traces, Refined) {
  // Equal scores straddle the k-th place, too few of them to hold the guess.
  constexpr int32_t kColumns = 16384;
  constexpr int32_t kCount = 2048;
  Case description{.k = kCount};
  for (int32_t ties : {300, 600, 1200, 2000}) {
    Row row = ramp(kF32, kColumns);
    int32_t first = kColumns - kCount - 10;
    std::fill_n(row.begin() + first, ties, row[first]);
    std::ranges::shuffle(row, random);
    description.rows.push_back(row);
  }
  EXPECT_THAT(tracesOf(description), Contains(tookPath(SelectPath::Refined)));
}

TEST_P(Traces, PlateauStaysOutOfTheBuffer) {
  Row row = constant(kF32, 16384, 0);
  row[9000] = encodeScore(kF32, 1);
  EXPECT_THAT(tracesOf({.k = 512, .rows = {row, constant(kF32, 16384, 1)}}),
              Each(AllOf(tookPath(SelectPath::Plateau),
                         Field("overflows", &RowTrace::overflows, 0))));
}

TEST_P(Traces, APlateauIsFoundAtTheRowsEnd) {
  Row row = constant(kF32, 16384, 0);
  std::fill(row.end() - 4096, row.end(), encodeScore(kF32, 1));
  EXPECT_THAT(tracesOf({.k = 8, .rows = {row}}),
              Each(tookPath(SelectPath::Plateau)));
}

TEST_P(Traces, ASparsePlateauIsFoundByEveryTeam) {
  if (isCpu())
    GTEST_SKIP() << "a CPU takes so few ties as candidates";
  constexpr int32_t kColumns = 70000, kPeriod = 61;
  Row row(kColumns);
  for (int32_t column = 0; column < kColumns; ++column)
    row[column] = encodeScore(kF32, column % kPeriod);
  Plan cluster{{.threads = 512, .cluster = true}, 2},
      grid{{.threads = 512, .grid = true}, 3};
  for (const Plan &plan : {kGuessing, cluster, grid}) {
    if (plan.schedule.cluster && device->limits().maxClusterSize == 1)
      continue;
    for (Ties ties : {Ties::Low, Ties::High})
      EXPECT_THAT(tracesOf({.options = {.ties = ties},
                            .k = 200,
                            .rows = {row},
                            .plan = plan}),
                  Each(tookPath(SelectPath::Plateau)));
  }
}

TEST_P(Traces, ABracketEndsAtAPlateauOfMasks) {
  Case description{
      .k = 8000,
      .rows = std::vector<Row>(8),
      .plan = Plan{
          {.threads = 256, .capacity = 4096, .method = SelectMethod::Bracket}}};
  for (Row &row : description.rows) {
    row = normal(kF32, 2000, random);
    row.resize(40000, encodeScore(kF32, -INFINITY));
    std::ranges::shuffle(row, random);
  }
  EXPECT_THAT(tracesOf(description), Each(tookPath(SelectPath::Plateau)));
}

TEST_P(Traces, ACrowdedBinIsNotCompacted) {
  Row skewed = normal(kF32, 4000, random), zeros = skewed;
  for (int32_t column = 0; column < 4000; ++column) {
    skewed[column] = encodeScore(kF32, std::exp(column / 50.0));
    zeros[column] = encodeScore(kF32, column % 10 == 0 ? column * 1e-3 : 0);
  }
  EXPECT_THAT(tracesOf({.k = 1000,
                        .rows = {skewed, zeros},
                        .plan = Plan{{.threads = 256,
                                      .capacity = 256,
                                      .method = SelectMethod::Histogram}}}),
              Each(AllOf(tookPath(SelectPath::Refined),
                         Field("candidates", &RowTrace::candidates, 0))));
}

TEST_P(Traces, AShortWindowTakesNoThreshold) {
  // A threshold would make at least k candidates, where a boundary bin has few.
  EXPECT_THAT(
      tracesOf({.k = 1000,
                .rows = {normal(kF32, 100000, random)},
                .limits = {1001, 4096}}),
      Each(Field("candidates", &RowTrace::candidates, testing::Lt(100))));
}

TEST_P(Traces, TiesTakeNoRadixRoundsOverAShortRow) {
  // The registers' load, the range of the keys, the search for the first ties,
  // and the sweep that takes them. Radix rounds would add three or more.
  constexpr int32_t kMostReads = 4;
  for (SelectMethod method : {SelectMethod::Rank, SelectMethod::Histogram})
    EXPECT_THAT(
        tracesOf({.k = 5,
                  .rows = {constant(kF32, 2000, 0.1)},
                  .plan = Plan{{.threads = 128,
                                .capacity = 128,
                                .registers = true,
                                .method = method}}}),
        Each(Field("reads", &RowTrace::reads, testing::Le(kMostReads))));
}

TEST_P(Traces, MissedGuess) {
  // A guess is a number, and here fewer than k scores are above or at any.
  Row row = nans(kF32, 4096, random);
  std::ranges::copy(ramp(kF32, 300), row.begin());
  std::ranges::shuffle(row, random);
  EXPECT_THAT(tracesOf({.options = {.nan = NanOrder::Low},
                        .k = 512,
                        .rows = {row},
                        .plan = kSmallPlan}),
              Each(tookPath(SelectPath::MissedGuess)));
}

TEST_P(Traces, OverflowBeginsOneBelowTheCandidateCount) {
  Trial trial = expectExact(
      {.k = 512, .rows = {normal(kF32, 16384, random)}, .plan = kGuessing});
  RowTrace roomy = trial.traces().front();
  ASSERT_EQ(roomy.overflows, 0);

  ASSERT_TRUE(isExact(trial.run(executor, roomy.candidates)));
  EXPECT_EQ(trial.traces().front().overflows, 0);

  ASSERT_TRUE(isExact(trial.run(executor, roomy.candidates - 1)));
  RowTrace cramped = trial.traces().front();
  EXPECT_EQ(cramped.candidates, roomy.candidates);
  EXPECT_GT(cramped.overflows, 0);
  EXPECT_GT(cramped.reads, roomy.reads);
}

TEST_P(Traces, ReadsAreBoundedWithoutABuffer) {
  // A rank has seven digits of ten bits. This allows each of them three sweeps,
  // and three more to find the candidates and to write the results.
  constexpr int32_t kMostReads = 24;
  forEachRow(hostileDistributions(), kF32, 30000, [&](const Row &row) {
    Trial trial(*device, {.k = 2048, .rows = {row}, .plan = kSmallPlan});
    ASSERT_TRUE(isExact(trial.run(executor, 0)));
    EXPECT_LE(trial.traces().front().reads, kMostReads);
  });
}

TOPK_RUN_ON(Traces, allDevices());

} // namespace
