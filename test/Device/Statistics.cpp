// The entry in one place of a row's order, and quantiles.

#include "DeviceTest.h"

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::test;

namespace {

constexpr Plan kBracketPlan{{.threads = 64,
                             .loads = 2,
                             .capacity = 2048,
                             .method = SelectMethod::Bracket}};

class Statistics : public DeviceTest {
protected:
  static Call quantileOf(Row row, double q, const Plan &plan = kBracketPlan) {
    return {.program = parseProgramName(
                "quantile(q=scalar, indices=i32, derivatives=f32, trace=yes)"),
            .rows = {std::move(row)},
            .scalars = {{"q0", q}},
            .plan = plan};
  }

  /// The share that lies half-way from a place, counting from 0, to the next.
  static double after(int32_t place, const Row &row) {
    return (place + 0.5) / static_cast<double>(row.size() - 1);
  }

  double valueOf(const std::vector<double> &scores, double q) {
    Trial trial =
        expectAnswerWithAndWithoutBuffers(quantileOf(rowOf(kF32, scores), q));
    return reference::decodeScore(kF32, trial.output(1, 0).front());
  }
};

TEST_P(Statistics, InterpolatesBetweenTwoEntries) {
  EXPECT_EQ(valueOf({40, 10, 30, 20}, 0.5), 25);
  EXPECT_EQ(valueOf({40, 10, 30, 20}, 0.25), 17.5);
  EXPECT_EQ(valueOf({40, 10, 30, 20}, 1), 40);
  EXPECT_EQ(valueOf({7}, 0.3), 7);
  EXPECT_EQ(valueOf({kInfinity, 1}, 0), 1);
  EXPECT_EQ(valueOf({kInfinity, 1, kInfinity}, 0.75), kInfinity);
}

TEST_P(Statistics, AQuantileThatDoesNotExistIsNan) {
  for (double q : {-0.1, 1.1, kNan})
    EXPECT_TRUE(std::isnan(valueOf({1, 2}, q))) << q;
  EXPECT_TRUE(std::isnan(valueOf({}, 0.5)));
  EXPECT_TRUE(std::isnan(valueOf({1, kNan, 2}, 0)));
}

TEST_P(Statistics, AnyDistribution) {
  Plan grid = kGridPlan;
  grid.schedule.method = SelectMethod::Bracket;
  forEveryDistribution(kF32, 6000, [&](const Row &row) {
    for (const Plan &plan : {kBracketPlan, grid})
      for (int32_t place : {0, 2999, 5998})
        expectAnswer(quantileOf(row, after(place, row), plan));
  });
}

TEST_P(Statistics, AnOrdinaryRowIsReadOnce) {
  if (isCpu())
    GTEST_SKIP() << "a CPU's sample needs a larger buffer; see the next test";
  Trial trial = expectAnswer(quantileOf(normal(kF32, 8000, random), 0.5));
  EXPECT_EQ(trial.traces().front().reads, 1);
}

TEST_P(Statistics, ALongRowIsReadOnceAtAnyQuantile) {
  if (!isCpu() && !isGpu())
    GTEST_SKIP() << "it is too long for the emulator";
  Row row = normal(kF32, 1 << 17, random);
  for (int round = 0; round < 6; ++round)
    for (double q : {0.0, 0.02, 0.5, 0.98, 1.0}) {
      Call call = quantileOf(row, q);
      call.plan.reset();
      EXPECT_EQ(expectAnswer(call).traces().front().reads, 1) << q;
      std::ranges::shuffle(row, random);
    }
}

TEST_P(Statistics, APlateauOverflowsNoBuffer) {
  Trial trial = expectAnswer(quantileOf(constant(kF32, 20'000, 1), 0.5));
  EXPECT_EQ(trial.indices(0), Indices{9999});
  EXPECT_EQ(trial.traces().front().overflows, 0);
}

TEST_P(Statistics, NeighboursOnAPlateauMayLieFarApart) {
  Row row = constant(kF32, 12'000, 0);
  std::fill_n(row.begin() + 5000, 1000, encodeScore(kF32, 1));
  Trial trial = expectAnswer(quantileOf(row, after(4999, row)));
  EXPECT_EQ(trial.indices(0), Indices{4999});
  EXPECT_EQ(trial.output(2, 0), Row{6000});
}

TEST_P(Statistics, NeighboursMayLieAcrossTheEdgeOfAPlateau) {
  // A short plateau fits the first pass's buffer, and a long one does not.
  for (int32_t zeros : {40, 5000}) {
    Row row = constant(kF32, 12'000, 1);
    std::fill_n(row.begin(), zeros, 0);
    std::ranges::shuffle(row, random);
    for (int32_t place : {zeros - 2, zeros - 1, zeros, zeros + 1})
      expectAnswerWithAndWithoutBuffers(quantileOf(row, after(place, row)));
  }
}

TEST_P(Statistics, RowsShareTheirQueriesInRuns) {
  Call call = {.program =
                   parseProgramName("kth(k=i32, smallest=yes, ties_high=yes)"),
               .k = 4,
               .rows = std::vector(3, rowOf(kF32, {5, kNan, 2, 2})),
               .inputs = {{"k", {{{1, 2, 3, 4}, {0, 5, 4, 1}}}}},
               .plan = kNetworkPlan};
  Trial trial = expectAnswer(call);
  EXPECT_EQ(trial.indices(1), (Indices{3, 2, 0, 1}));
  EXPECT_EQ(trial.indices(2), (Indices{-1, -1, 1, 3}));
}

TOPK_RUN_ON(Statistics, nativeDevices());

} // namespace
