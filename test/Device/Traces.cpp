// Each path is reached, and the trace tells the truth about it.

#include "DeviceTest.h"

#include <gmock/gmock.h>

#include <algorithm>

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

TEST_P(Traces, TiesTakeNoRadixRoundsOverAShortRow) {
  // The registers' load, the search for the first ties, their worst key, and
  // the refill. Radix rounds would add three or more.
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
