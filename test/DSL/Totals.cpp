// Running totals and sums of floats, on the emulator: their results beside a
// plain computation, and their reads of the row.

#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

using namespace topk;
using namespace topk::dsl;
using testing::ElementsAre;
using testing::IsEmpty;

namespace {

using Scores = std::vector<float>;
using Words = std::vector<int32_t>;
using Numbers = std::vector<int64_t>;

/// Too long for a row to be held in registers, where reads would cost nothing.
constexpr int kLongRow = 40009;

template <typename T>
topk_argument rowNamed(const char *name, topk_type type,
                       const std::vector<T> &row) {
  return topk_matrix_argument(
      name, type, topk_dense(const_cast<T *>(row.data()), 1, std::ssize(row)));
}

Kernel loadOnEmulator(const std::function<void()> &body) {
  return Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}),
                      save({"test", body}));
}

Scores drawNormal(int columns) {
  Scores scores(columns);
  std::ranges::generate(scores, [random = std::mt19937(1)]() mutable {
    return std::normal_distribution<float>()(random);
  });
  return scores;
}

//===----------------------------------------------------------------------===//
// Running totals
//===----------------------------------------------------------------------===//

struct WeightedRow {
  Scores scores;
  Words weights;
};

/// Every entry of a row, highest first, with the running total at each.
struct SortedRow {
  SortedRow(const WeightedRow &row, Ties ties) : order(row.scores.size()) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int32_t i) {
      bool isNumber = !std::isnan(row.scores[i]);
      return std::tuple(isNumber, isNumber ? -row.scores[i] : 0,
                        ties == Ties::Low ? i : -i);
    });
    for (int32_t i : order)
      totals.push_back(total += std::max(row.weights[i], 0));
  }

  size_t lengthOfPrefix(int64_t target) const {
    size_t before = std::ranges::lower_bound(totals, target) - totals.begin();
    return target < 1 ? 0 : std::min(before + 1, totals.size());
  }
  Words prefix(int64_t target) const {
    Words members(order.begin(), order.begin() + lengthOfPrefix(target));
    std::ranges::sort(members);
    return members;
  }
  /// The entry's index, and the total there.
  Numbers reach(int64_t target) const {
    if (target < 1 || target > total)
      return {-1, target < 1 ? 0 : total};
    size_t last = lengthOfPrefix(target) - 1;
    return {order[last], totals[last]};
  }

  Words order;
  Numbers totals;
  int64_t total = 0;
};

/// What a program over a running total declares.
struct Searches {
  explicit Searches(Ties ties)
      : running(runningTotal(
            scores.load(row()).entries, highestFirst(),
            [&](auto e) { return weights.at(row(), e.index, 0); }, ties)) {}

  Int given(int column) const { return inputs.at(row(), column, 0); }
  void report(Reached<Float> reached) const {
    outputs.write(1, reached.entry.index);
    outputs.write(2, reached.total);
    found.write(0, reached.entry.score);
  }
  void report(Set<Float> prefix) const {
    members.store(prefix.map([](auto) { return 1; }));
  }

  Matrix<Float> scores{"scores", ElementType::F32};
  Matrix<Int> weights{"weights", ElementType::I32};
  Matrix<Int> inputs{"inputs", ElementType::I64};
  Matrix<Int> outputs{"outputs", ElementType::I64};
  Matrix<Float> found{"found", ElementType::F32};
  Matrix<Int> members{"members", ElementType::I32};
  Trace trace;
  RunningTotal<Float> running;
};

Kernel loadSearches(void (*body)(const Searches &), Ties ties = Ties::Low) {
  return loadOnEmulator([&] {
    Searches searches(ties);
    body(searches);
    searches.outputs.write(0, searches.running.total);
  });
}

/// What such a program reports.
struct Report {
  Report(Kernel &kernel, const WeightedRow &row, const Numbers &inputs) {
    Numbers outputs(3);
    Scores found(1);
    Words members(row.scores.size()), trace(4);
    kernel.launch({rowNamed("scores", TOPK_TYPE_F32, row.scores),
                   rowNamed("weights", TOPK_TYPE_I32, row.weights),
                   rowNamed("inputs", TOPK_TYPE_I64, inputs),
                   rowNamed("outputs", TOPK_TYPE_I64, outputs),
                   rowNamed("found", TOPK_TYPE_F32, found),
                   rowNamed("members", TOPK_TYPE_I32, members),
                   rowNamed("trace", TOPK_TYPE_I32, trace)});
    total = outputs[0];
    reach = {outputs[1], outputs[2]};
    score = found[0];
    for (int32_t column = 0; column < std::ssize(members); ++column)
      if (members[column] != 0)
        prefix.push_back(column);
    reads = trace[3];
  }

  int64_t total;
  Numbers reach;
  float score;
  Words prefix;
  int32_t reads;
};

void reachAndPrefix(const Searches &s) {
  Reached<Float> reached = s.running.reach(s.given(0));
  s.report(s.running.prefix(s.given(0)));
  s.report(reached);
}

/// Normal scores, with the weights of a softmax.
WeightedRow drawLogits() {
  WeightedRow row{drawNormal(kLongRow)};
  for (float score : row.scores)
    row.weights.push_back(static_cast<int32_t>(std::exp(3 * score) * 100) + 1);
  return row;
}

TEST(RunningTotals, OfASmallExample) {
  // In order, the columns are 2, 0, 3, 1, 4, and the totals 5, 5, 8, 10, 10.
  const WeightedRow row{{7, 1, 9, 7, -2}, {0, 2, 5, 3, -4}};
  Kernel kernel = loadSearches(reachAndPrefix);
  auto expect = [&](int64_t target, const Numbers &reach, const Words &prefix) {
    Report report(kernel, row, {target});
    EXPECT_EQ(report.total, 10);
    EXPECT_EQ(report.reach, reach) << "for " << target;
    EXPECT_EQ(report.prefix, prefix) << "for " << target;
  };
  expect(0, {-1, 0}, {});
  expect(5, {2, 5}, {2});
  expect(6, {3, 8}, {0, 2, 3});
  expect(10, {1, 10}, {0, 1, 2, 3});
  expect(11, {-1, 10}, {0, 1, 2, 3, 4});
}

TEST(RunningTotals, OfNothingHaveNoEntry) {
  Kernel kernel = loadSearches(reachAndPrefix);
  Report empty(kernel, {}, {1}), weightless(kernel, {{3, 4}, {0, -1}}, {1});
  for (const Report &report : {empty, weightless}) {
    EXPECT_EQ(report.total, 0);
    EXPECT_THAT(report.reach, ElementsAre(-1, 0));
    EXPECT_THAT(report.score, testing::IsNan());
  }
  EXPECT_THAT(empty.prefix, IsEmpty());
  EXPECT_THAT(weightless.prefix, ElementsAre(0, 1));
}

/// Tries the targets at both ends, and on both sides of an entry's total.
void expectLikeASort(Kernel &kernel, const WeightedRow &row, Ties ties) {
  SortedRow sorted(row, ties);
  int64_t middle = sorted.totals[sorted.totals.size() / 3];
  for (int64_t target : Numbers{INT64_MIN, 1, middle, middle + 1, sorted.total,
                                sorted.total + 1, INT64_MAX}) {
    SCOPED_TRACE("target " + std::to_string(target));
    Report report(kernel, row, {target});
    EXPECT_EQ(report.total, sorted.total);
    EXPECT_EQ(report.prefix, sorted.prefix(target));
    ASSERT_EQ(report.reach, sorted.reach(target));
    float score = report.reach[0] < 0 ? NAN : row.scores[report.reach[0]];
    EXPECT_THAT(report.score, testing::NanSensitiveFloatEq(score));
  }
}

TEST(RunningTotals, AgreeWithASort) {
  constexpr int kColumns = 5003;
  std::mt19937 random;
  auto drawFrom = [&]<typename T>(const std::vector<T> &choices) {
    std::vector<T> row(kColumns);
    for (T &element : row)
      element = choices[random() % choices.size()];
    return row;
  };
  for (Ties ties : {Ties::Low, Ties::High}) {
    Kernel kernel = loadSearches(reachAndPrefix, ties);
    for (const Scores &scores :
         {drawNormal(kColumns), drawFrom(Scores{1}),
          drawFrom(Scores{NAN, INFINITY, 2, 0, -0.F, -INFINITY})})
      for (const Words &weights :
           {Words{0, 0, 0, -7, 1, 3}, Words{1, INT32_MAX, INT32_MIN}})
        expectLikeASort(kernel, {scores, drawFrom(weights)}, ties);
  }
}

TEST(RunningTotals, TakeOneReadAndTheirSearchesAnother) {
  WeightedRow row = drawLogits();
  SortedRow sorted(row, Ties::Low);
  Kernel alone = loadSearches([](const Searches &) {});
  Report total(alone, row, {});
  EXPECT_EQ(total.total, sorted.total);
  EXPECT_EQ(total.reads, 1);

  Kernel searching = loadSearches(reachAndPrefix);
  Report both(searching, row, {sorted.total / 2});
  EXPECT_EQ(both.prefix, sorted.prefix(sorted.total / 2));
  EXPECT_EQ(both.reads, 2);
}

TEST(RunningTotals, ADrawFromANucleusSharesItsRead) {
  Kernel kernel = loadSearches([](const Searches &s) {
    Int nucleus = s.running.reach(s.given(0)).total;
    s.report(s.running.reach(nucleus * s.given(1) / 100));
  });
  WeightedRow row = drawLogits();
  SortedRow sorted(row, Ties::Low);
  int64_t target = sorted.total * 9 / 10, nucleus = sorted.reach(target)[1];
  for (int64_t percent : {0, 1, 50, 99, 100}) {
    Report report(kernel, row, {target, percent});
    EXPECT_EQ(report.reach, sorted.reach(nucleus * percent / 100));
    EXPECT_EQ(report.reads, 2) << "at " << percent << "%";
  }
}

// The compiler predicts the second target from two bounds on the first total.
// Here both bounds give 1, and only the true total gives the far target.
TEST(RunningTotals, AMispredictedTargetCostsOneMoreRead) {
  Kernel kernel = loadSearches([](const Searches &s) {
    Int first = s.running.reach(s.given(0)).total;
    s.report(s.running.reach(select(first == s.given(1), s.given(2), 1)));
  });
  WeightedRow row = drawLogits();
  SortedRow sorted(row, Ties::Low);
  int64_t first = sorted.totals[9000], far = sorted.totals[30000];
  Report missed(kernel, row, {first - 1, first, far});
  EXPECT_EQ(missed.reach, sorted.reach(far));
  EXPECT_EQ(missed.reads, 3);
  Report predicted(kernel, row, {first - 1, /*never*/ -1, far});
  EXPECT_EQ(predicted.reach, sorted.reach(1));
  EXPECT_EQ(predicted.reads, 2);
}

//===----------------------------------------------------------------------===//
// Sums
//===----------------------------------------------------------------------===//

/// A program that reduces a row to a float.
class Reduction {
public:
  explicit Reduction(const std::function<Float(Set<Float>)> &reduce)
      : kernel(loadOnEmulator([&] {
          Matrix<Float> in("in", ElementType::F32),
              out("out", ElementType::F64);
          Trace trace;
          out.write(0, reduce(in.load(row()).entries));
        })) {}

  /// The result, and the number of reads.
  std::pair<double, int32_t> operator()(const Scores &scores) {
    std::vector<double> out(1);
    Words trace(4);
    kernel.launch({rowNamed("in", TOPK_TYPE_F32, scores),
                   rowNamed("out", TOPK_TYPE_F64, out),
                   rowNamed("trace", TOPK_TYPE_I32, trace)});
    return {out[0], trace[3]};
  }

private:
  Kernel kernel;
};

using testing::Pair;

/// The scores 1, 2, 3 and so on.
Scores countUp() {
  Scores scores(kLongRow);
  std::iota(scores.begin(), scores.end(), 1);
  return scores;
}
constexpr double kSumOfAll = kLongRow * (kLongRow + 1.0) / 2;

TEST(Sums, OfAnOrdinaryRowTakeOneRead) {
  EXPECT_THAT(Reduction([](Set<Float> all) { return sum(all); })(countUp()),
              Pair(static_cast<float>(kSumOfAll), 1));
  EXPECT_THAT(Reduction([](Set<Float> all) { return mean(all); })(countUp()),
              Pair((kLongRow + 1) / 2, 1));
}

TEST(Sums, OfDoublesTakeTwoReads) {
  Reduction wide([](Set<Float> all) {
    return sum(
        all.map([](auto e) { return toFloat(e.score, ElementType::F64); }));
  });
  EXPECT_THAT(wide(countUp()), Pair(kSumOfAll, 2));
}

// A double that holds 2^70 loses every other term that is added to it.
TEST(Sums, ThatCancelAreComputedAgainExactly) {
  Reduction total([](Set<Float> all) { return sum(all); });
  Scores scores = countUp();
  scores.insert(scores.end(), {0x1p70, -0x1p70});
  std::mt19937 random;
  for (int order = 0; order < 3; ++order) {
    std::ranges::shuffle(scores, random);
    EXPECT_THAT(total(scores), Pair(static_cast<float>(kSumOfAll), 3));
  }
}

// A sum rounds up from 1/384 of a unit below halfway. One that is exactly
// halfway, as sums of short floats often are, is therefore not in doubt.
TEST(Sums, AreComputedAgainWhereTheirRoundingIsInDoubt) {
  Reduction total([](Set<Float> all) { return sum(all); });
  auto belowHalfway = [&](int32_t by) {
    Scores scores(kLongRow);
    scores[5] = 1;
    scores[700] = 0x1p-24;
    scores.back() = std::ldexp(static_cast<float>(-by), -52);
    return total(scores);
  };
  constexpr int32_t kTurningPoint = (1 << 29) / 384;
  constexpr double kUp = 1 + 0x1p-23;
  EXPECT_THAT(belowHalfway(0), Pair(kUp, 1));
  EXPECT_THAT(belowHalfway(kTurningPoint), Pair(kUp, 3));
  EXPECT_THAT(belowHalfway(kTurningPoint + 1), Pair(1, 3));
  EXPECT_THAT(belowHalfway(2 * kTurningPoint), Pair(1, 1));
}

TEST(Sums, ALogSumExpReadsAgainOnlyForAFarPeak) {
  Reduction smoothMaximum([](Set<Float> all) { return logSumExp(all); });
  for (float level : {-624.F, -600.F, 0.F, 600.F, 624.F})
    EXPECT_THAT(
        smoothMaximum(Scores(kLongRow, level)),
        Pair(testing::DoubleNear(level + std::log(kLongRow),
                                 2e-6 + 2.4e-7 * (std::abs(level) + 11)),
             std::abs(level) <= 600 ? 1 : 2));
}

TEST(Sums, ASumExpKeepsItsErrorBoundAndReadsAgainOnlyForAFarPeak) {
  for (float scale : {0x1p-126F, 0.01F, 1 / 0.7F, 300.F, 0x1p126F}) {
    Reduction total([&](Set<Float> all) { return sumExp(all, scale).total; });
    bool isUsual = scale > 0x1p-100 && scale < 0x1p100;
    for (double level : {-700, -590, 0, 590, 700}) {
      if (level != 0 && !isUsual)
        continue;
      Scores scores = drawNormal(kLongRow);
      for (float &score : scores)
        score = static_cast<float>((score / 2 + level) / scale);
      double peak = std::ranges::max(scores), exact = 0;
      for (float score : scores)
        exact += std::exp((score - peak) * scale);
      bool isNear = std::abs(level) < 600 && isUsual;
      EXPECT_THAT(total(scores), Pair(testing::DoubleNear(exact, 4e-6 * exact),
                                      isNear ? 1 : 2))
          << scale << ", " << level;
    }
  }
}

TEST(Sums, ASumExpCountsEachScoreThatEqualsThePeak) {
  Reduction total([](Set<Float> all) { return sumExp(all, 0.5).total; });
  EXPECT_EQ(total({INFINITY, 3e38, INFINITY}).first, 2);
  EXPECT_EQ(total({-INFINITY, -INFINITY, -INFINITY}).first, 3);
  EXPECT_EQ(total({7, -INFINITY}).first, 1);
}

TEST(Sums, ASumExpHoldsScoresWhoseDifferenceOverflows) {
  Reduction total([](Set<Float> all) { return sumExp(all, 0x1p-126).total; });
  EXPECT_NEAR(total({0x1p127, -0x1p127}).first, 1 + std::exp(-4), 4e-6);
}

} // namespace
