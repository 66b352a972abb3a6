// Drawing a token.

#include "DeviceTest.h"
#include "Reference/Math.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

using namespace topk;
using namespace topk::test;

namespace {

struct Filters {
  double temperature = 1;
  int64_t topK = 0;
  double topP = 1, minP = 0;
};

/// Every parameter is one for each row, so that one kernel serves all tests.
Call sampleCall(std::vector<Row> rows, const std::vector<Filters> &filters,
                const Indices &seeds, const Indices &offsets) {
  Call call = {
      .program = parseProgramName(
          "sample(temperature=f32, top_k=i64, top_p=f32, min_p=f32,"
          " seeds=i64, offsets=i64, trace=yes)"),
      .rows = std::move(rows),
      .inputs = {{"seeds", perRow(seeds)}, {"offsets", perRow(offsets)}},
      .plan = kWarpPlan};
  for (auto [temperature, topK, topP, minP] : filters) {
    call.inputs["top_k"].rows.push_back({static_cast<Bits>(topK)});
    for (auto [name, value] : {std::pair{"temperature", temperature},
                               {"top_p", topP},
                               {"min_p", minP}})
      call.inputs[name].rows.push_back({encodeScore(kF32, value)});
  }
  return call;
}

/// Offsets that, with a seed of 0, draw once from each of n equal parts.
Indices spreadOffsets(uint64_t n) {
  Indices offsets(n, -1);
  for (int64_t offset = 0; std::ranges::count(offsets, -1) > 0; ++offset)
    offsets[(reference::randomBits(0, offset) >> 32) * n >> 32] = offset;
  return offsets;
}

class Sampling : public DeviceTest {
protected:
  using Tokens = std::set<int64_t>;

  /// The tokens that can be drawn, if none is less likely than 1 in 16.
  Tokens drawAll(const std::vector<double> &logits, const Filters &filters) {
    Trial trial = expectAnswer(
        sampleCall({rowOf(kF32, logits)}, {filters}, {0}, spreadOffsets(32)));
    Tokens tokens;
    for (int32_t row = 0; row < 32; ++row)
      tokens.insert(trial.indices(row).front());
    return tokens;
  }
};

TEST_P(Sampling, GreedyTakesTheFirstOfTheBest) {
  for (double temperature : {0.0, -0.0, -1.0, kNan})
    EXPECT_EQ(drawAll({1, 2, kNan, 2}, {temperature}), Tokens{1});
  EXPECT_EQ(drawAll({1, 2, kNan, 2}, {.topK = 1}), Tokens{1});
}

TEST_P(Sampling, AMaskedTokenIsNeverDrawn) {
  for (double temperature : {1.0, kInfinity})
    EXPECT_EQ(drawAll({kNan, 0, -kInfinity, 0.5}, {temperature, 4}),
              (Tokens{1, 3}));
  EXPECT_EQ(drawAll({kNan, -kInfinity}, {}), Tokens{-1});
  EXPECT_EQ(drawAll({kNan, -kInfinity}, {0, 1}), Tokens{-1});
  EXPECT_EQ(drawAll({}, {}), Tokens{-1});
}

TEST_P(Sampling, InfiniteLogitsShareEverything) {
  EXPECT_EQ(drawAll({3e38, kInfinity, 0, kInfinity}, {}), (Tokens{1, 3}));
}

TEST_P(Sampling, TopKCutsATieByIndex) {
  EXPECT_EQ(drawAll({0, 0, 1, -0.0, 0}, {.topK = 3}), (Tokens{0, 1, 2}));
  for (int64_t off : {int64_t{0}, int64_t{-1}, int64_t{1} << 32 | 1})
    EXPECT_EQ(drawAll({0, 0, 0}, {.topK = off}), (Tokens{0, 1, 2}));
}

TEST_P(Sampling, TopPKeepsTheShortestPrefixThatReachesIt) {
  EXPECT_EQ(drawAll({0, 0, 0, 0}, {.topP = 0.5}), (Tokens{0, 1}));
  EXPECT_EQ(drawAll({0, 0, 0, 0}, {.topP = 0.5 + 0x1p-23}), (Tokens{0, 1, 2}));
  // As a float, 0.8 is a little more.
  EXPECT_EQ(drawAll(std::vector<double>(5), {.topP = 0.8}),
            (Tokens{0, 1, 2, 3}));
  for (double p : {0.0, -1.0})
    EXPECT_EQ(drawAll({0, 1, 1}, {.topP = p}), Tokens{1});
  for (double p : {1.0, 2.0, kNan})
    EXPECT_EQ(drawAll({0, 1, 1}, {.topP = p}), (Tokens{0, 1, 2}));
}

TEST_P(Sampling, TopPIsAShareOfWhatTopKKeeps) {
  EXPECT_EQ(drawAll(std::vector<double>(8), {.topK = 4, .topP = 0.5}),
            (Tokens{0, 1}));
}

TEST_P(Sampling, MinPIsRelativeToTheBestAndComesLast) {
  // Their weights are 0.37, 1, 0.61 and 1.
  std::vector<double> logits = {0, 1, 0.5, 1};
  EXPECT_EQ(drawAll(logits, {.minP = 0.6}), (Tokens{1, 2, 3}));
  EXPECT_EQ(drawAll(logits, {.temperature = 0.5, .minP = 0.6}), (Tokens{1, 3}));
  for (double p : {1.0, 2.0})
    EXPECT_EQ(drawAll(logits, {.minP = p}), (Tokens{1, 3}));
  EXPECT_EQ(drawAll(logits, {.minP = kNan}), (Tokens{0, 1, 2, 3}));
  // Had min-p come first, two tokens would have reached this share.
  EXPECT_EQ(drawAll(logits, {.topP = 0.72, .minP = 0.6}), (Tokens{1, 2, 3}));
}

TEST_P(Sampling, ARowsTokenIsItsOwn) {
  std::vector<Row> rows = {peaked(kF32, 5000, random),
                           normal(kF32, 5000, random), constant(kF32, 5000, 1)};
  std::vector<Filters> filters = {
      {0.7, 50, 0.9}, {1, 0, 0.9}, {2, 3000, 1, 0.1}, {}};
  Call call = sampleCall(rows, filters, {7}, range(0, 12));
  Trial together = expectAnswer(call);
  for (const Plan &plan : {kSmallPlan, clusterPlan(), kGridPlan}) {
    call.plan = plan;
    expectAnswerWithAndWithoutBuffers(call);
    for (int32_t row : {1, 6}) {
      Call alone = sampleCall({rows[row % 3]}, {filters[row % 4]}, {7}, {row});
      alone.plan = plan;
      EXPECT_EQ(expectAnswer(alone).indices(0), together.indices(row));
    }
  }
}

TEST_P(Sampling, RowsThatShareASeedDrawApart) {
  auto drawWith = [&](const std::string &seeds, int64_t rowsPerSeed = 0) {
    Call call = {.program =
                     parseProgramName("sample(offsets=scalar" + seeds + ")"),
                 .rows = std::vector(16, constant(kF32, 1000, 0)),
                 .scalars = {{"offsets", int64_t{0}}},
                 .plan = kWarpPlan};
    if (rowsPerSeed != 0) {
      call.inputs["seeds"] = perRow({7});
      call.scalars["rows_per_seed"] = rowsPerSeed;
    } else if (call.has("seeds")) {
      call.scalars["seeds"] = int64_t{7};
    }
    Trial trial = expectAnswer(call);
    Tokens tokens;
    for (int32_t row = 0; row < 16; ++row)
      tokens.insert(trial.indices(row).front());
    return tokens;
  };
  EXPECT_EQ(drawWith("").size(), 16U);
  EXPECT_EQ(drawWith(", seeds=scalar").size(), 16U);
  const std::string shared = ", seeds=u32, shared_seeds=yes";
  EXPECT_EQ(drawWith(shared, 16), drawWith(", seeds=scalar"));
  EXPECT_EQ(drawWith(shared, 4).size(), 4U);
  EXPECT_EQ(drawWith(shared, 1).size(), 1U);
}

TEST_P(Sampling, GreedyWithNoTopK) {
  Call call = {.program = parseProgramName(
                   "sample(temperature=i32, offsets=scalar, tokens=i64)"),
               .rows = {rowOf(kF32, {1, 2, kNan, 2}),
                        rowOf(kF32, {kNan, -kInfinity, kNan, -kInfinity})},
               .inputs = {{"temperature", perRow({0})}},
               .scalars = {{"offsets", int64_t{0}}}};
  Trial trial = expectAnswer(call);
  EXPECT_EQ(trial.indices(0), Indices{1});
  EXPECT_EQ(trial.indices(1), Indices{-1});
}

TEST_P(Sampling, EveryDistribution) {
  forEveryDistribution(kF32, 3000, [&](const Row &row) {
    Call call = sampleCall({row}, {{1, 50, 0.9}, {0.5, 0, 0.95}, {9, 2000}},
                           {1}, {static_cast<int64_t>(random())});
    call.plan = kSmallPlan;
    expectAnswerWithAndWithoutBuffers(call);
  });
}

TEST_P(Sampling, AVocabulary) {
  for (const char *topK : {"top_k=scalar,", ""})
    for (int32_t rows : {1, 64, 256}) {
      if (rows > 1 && !isGpu())
        continue;
      Call call = {
          .program = parseProgramName(
              std::string("sample(") + topK +
              "temperature=scalar, top_p=scalar, seeds=i64, offsets=scalar)"),
          .rows = {peaked(kF32, 151'936, random)},
          .inputs = {{"seeds", perRow(range(0, rows))}},
          .scalars = {
              {"temperature", 1.5}, {"top_p", 0.9}, {"offsets", int64_t{0}}}};
      if (call.has("top_k"))
        call.scalars["top_k"] = 50;
      expectAnswer(call);
    }
}

/// What the filters mean, in doubles and with the library's exponential. The
/// logits descend.
std::vector<double> trueShares(const std::vector<double> &logits,
                               const Filters &filters) {
  std::vector<double> shares(logits.size());
  size_t kept = filters.topK > 0 ? filters.topK : logits.size();
  for (size_t token = 0; token < kept; ++token)
    shares[token] = std::exp((logits[token] - logits[0]) / filters.temperature);
  double left = filters.topP * std::reduce(shares.begin(), shares.end());
  for (double &share : shares) {
    if (left <= 0 || share < filters.minP)
      share = 0;
    left -= share;
  }
  double total = std::reduce(shares.begin(), shares.end());
  for (double &share : shares)
    share /= total;
  return shares;
}

/// Pearson's statistic as a standard normal, by Wilson and Hilferty's formula.
double chiSquareScore(const Indices &tokens,
                      const std::vector<double> &shares) {
  double statistic = 0, freedom = -1;
  for (size_t token = 0; token < shares.size(); ++token) {
    auto seen = static_cast<double>(std::ranges::count(tokens, token));
    double due = shares[token] * tokens.size();
    if (due > 0 || seen > 0) {
      statistic += (seen - due) * (seen - due) / due;
      ++freedom;
    }
  }
  double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
}

TEST_P(Sampling, TokensComeAsOftenAsTheyShould) {
  // A true sampler strays so far, to either side, once in 10,000 tests.
  constexpr double kLimit = 3.89;
  std::vector<double> logits(24);
  for (size_t token = 0; token < logits.size(); ++token)
    logits[token] = 2 - token / 8.0;
  Indices counter = range(0, isGpu() ? 200'000 : 1000);
  for (Filters filters :
       {Filters{}, {0.7, 12, 0.9}, {1.5, 0, 0.8}, {1, 0, 1, 0.2}}) {
    // Engines count up either.
    bool bySeed = filters.topP < 1;
    Trial trial = expectAnswer(sampleCall({rowOf(kF32, logits)}, {filters},
                                          bySeed ? counter : Indices{5},
                                          bySeed ? Indices{0} : counter));
    Indices tokens;
    for (int64_t row : counter)
      tokens.push_back(trial.indices(row).front());
    EXPECT_LT(std::abs(chiSquareScore(tokens, trueShares(logits, filters))),
              kLimit);
    // The test has the power to tell another temperature.
    filters.temperature *= 2;
    EXPECT_GT(chiSquareScore(tokens, trueShares(logits, filters)), kLimit);
  }
}

TOPK_RUN_ON(Sampling, nativeDevices());

} // namespace
