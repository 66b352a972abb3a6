// How often tokens come, and which random numbers decide them.

#include "SamplingTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class SamplingDraws : public DeviceTest {
protected:
  Trial drawMany(const Row &logits, const Filters &filters, int32_t rows,
                 int32_t n) {
    Call call =
        sampleCall(kTellingSampler, {logits}, {filters}, {3}, range(0, rows));
    call.k = n;
    return expectAnswer(call);
  }

  /// The tokens of 16 equal rows, which seldom meet by chance.
  Indices drawFlat(const std::string &options, Call call = {}) {
    call.program =
        parseProgramName("sample(offsets=scalar, trace=yes" + options + ")");
    call.rows.assign(16, constant(kF32, 4000, 0));
    call.scalars["offsets"] = int64_t{0};
    call.plan = kWarpPlan;
    return readTokens(expectAnswer(call));
  }

  static size_t countDistinct(const Indices &tokens) {
    return Tokens(tokens.begin(), tokens.end()).size();
  }
};

TEST_P(SamplingDraws, TokensComeAsOftenAsTheyShould) {
  Row logits;
  for (int token = 0; token < 24; ++token)
    logits.push_back(encodeScore(kF32, 2 - token / 8.0));
  Indices counter = range(0, isGpu() ? 200'000 : 1000);
  for (Filters filters :
       {Filters{}, {0.7, 12, 0.9}, {1.5, 0, 0.8}, {1, 0, 1, 0.2}}) {
    // Engines count up either.
    bool bySeed = filters.topP < 1;
    Indices tokens = readTokens(expectAnswer(sampleCall(
        kPlainSampler, {logits}, {filters}, bySeed ? counter : Indices{5},
        bySeed ? Indices{0} : counter)));
    EXPECT_TRUE(fitShares(tokens, trueShares(logits, filters)));
    // The test has the power to tell another temperature.
    filters.temperature *= 2;
    EXPECT_FALSE(fitShares(tokens, trueShares(logits, filters)));
  }
}

TEST_P(SamplingDraws, ManySamplesAreIndependent) {
  constexpr int32_t kSamples = 4, kKept = 4;
  Row logits = logitsOf({.15, .35, .25, .2, .05});
  Filters filters = {.topP = 0.9};
  Numbers shares = trueShares(logits, filters), ofPairs;
  for (int32_t pair = 0; pair < kKept * kKept; ++pair)
    ofPairs.push_back(shares[pair / kKept] * shares[pair % kKept]);

  Trial trial = drawMany(logits, filters, isGpu() ? 100'000 : 400, kSamples);
  for (int32_t second = 0; second < kSamples; ++second) {
    Indices seconds = readTokens(trial, second);
    EXPECT_TRUE(fitShares(seconds, shares)) << second;
    // A sample and itself are the one pair that is not independent.
    for (int32_t first = 0; first <= second; ++first) {
      Indices pairs = readTokens(trial, first);
      for (size_t row = 0; row < pairs.size(); ++row)
        pairs[row] = pairs[row] * kKept + seconds[row];
      EXPECT_EQ(bool(fitShares(pairs, ofPairs)), first != second)
          << first << " and " << second;
    }
  }
}

TEST_P(SamplingDraws, ALongRunOfSamplesKeepsItsShares) {
  auto expectShares = [&](const Numbers &logits, double temperature,
                          const Numbers &shares) {
    Trial trial =
        drawMany(rowOf(kF32, logits), {temperature}, 1, isGpu() ? 20'000 : 300);
    EXPECT_TRUE(fitShares(trial.indices(0), shares)) << temperature;
  };
  // At a temperature of 1, the logits 0, -1 and -2 have these.
  constexpr double kFirst = 0.66524, kSecond = 0.24473, kThird = 0.09003;
  expectShares({-1, 0, -2}, 1, {kSecond, kFirst, kThird});
  expectShares({kInfinity, 3e38, kInfinity, kInfinity}, 1,
               {1 / 3.0, 0, 1 / 3.0, 1 / 3.0});
  // Over the temperature, these logits are too large for a float to hold their
  // luck, and the next ones for a double.
  expectShares({8 + 0x1p-19, 8, 8 + 0x1p-20, 7}, 0x1p-20,
               {kFirst, kThird, kSecond, 0});
  expectShares({5, 5, 4.999, 5}, 1e-30, {1 / 3.0, 1 / 3.0, 0, 1 / 3.0});
}

TEST_P(SamplingDraws, ManySamplesOfOneTokenOrNone) {
  EXPECT_EQ(drawMany(rowOf(kF32, {1, 2, 2}), {0}, 1, 3).indices(0),
            Indices(3, 1));
  EXPECT_EQ(drawMany(rowOf(kF32, {kNan, -kInfinity}), {}, 1, 3).indices(0),
            Indices(3, -1));
}

TEST_P(SamplingDraws, TheFirstSamplesDoNotDependOnHowManyThereAre) {
  Row logits = peaked(kF32, 3000, random);
  for (Filters filters : {Filters{2}, {2, 20}, {3, 0, 0.9}}) {
    Indices most = drawMany(logits, filters, 1, 9).indices(0);
    EXPECT_GT(countDistinct(most), 1U);
    EXPECT_EQ(drawMany(logits, filters, 1, 4).indices(0),
              Indices(most.begin(), most.begin() + 4));
    Call plain = sampleCall(kPlainSampler, {logits}, {filters}, {3});
    EXPECT_EQ(expectAnswer(plain).indices(0), Indices{most.front()});
  }
}

TEST_P(SamplingDraws, ARowsResultsAreItsOwn) {
  std::vector<Row> rows = {peaked(kF32, 5000, random),
                           normal(kF32, 5000, random), constant(kF32, 5000, 1)};
  std::vector<Filters> filters = {
      {0.7, 50, 0.9}, {1, 0, 0.9}, {2, 3000, 1, 0.1}, {}};
  auto expectAlike = [&](const std::string &options, const Plan &plan,
                         std::initializer_list<const char *> outputs) {
    Call call = sampleCall(options, rows, filters, {7}, range(0, 12));
    Trial together = expectAnswer(call);
    call.plan = plan;
    expectAnswerWithAndWithoutBuffers(call);
    for (int32_t row : {1, 6}) {
      call =
          sampleCall(options, {rows[row % 3]}, {filters[row % 4]}, {7}, {row});
      call.plan = plan;
      Trial alone = expectAnswer(call);
      for (const char *name : outputs)
        EXPECT_EQ(alone.numbers(name, 0), together.numbers(name, row)) << name;
    }
  };
  for (const Plan &plan : {kSmallPlan, clusterPlan(), kGridPlan})
    expectAlike(kPlainSampler, plan, {"tokens"});
  expectAlike(kTellingSampler, kVocabularyPlan,
              {"tokens", "logprobs", "ranks", "top_logprobs", "kept"});
}

TEST_P(SamplingDraws, RowsThatShareASeedDrawApart) {
  EXPECT_EQ(countDistinct(drawFlat("")), 16U);
  Indices ofScalar = drawFlat(", seeds=scalar", {.scalars = {{"seeds", 7}}});
  EXPECT_EQ(countDistinct(ofScalar), 16U);
  auto share = [&](int64_t rowsPerSeed) {
    return drawFlat(", seeds=u32, shared_seeds=yes",
                    {.inputs = {{"seeds", perRow({7})}},
                     .scalars = {{"rows_per_seed", rowsPerSeed}}});
  };
  EXPECT_EQ(share(16), ofScalar);
  EXPECT_EQ(share(0), ofScalar);
  EXPECT_EQ(countDistinct(share(4)), 4U);
  EXPECT_EQ(countDistinct(share(1)), 1U);
}

TEST_P(SamplingDraws, ARowWithoutASeedTakesTheSpareOne) {
  auto drawWith = [&](int64_t seed) {
    return drawFlat(", seeds=scalar", {.scalars = {{"seeds", seed}}});
  };
  Indices mixed = drawFlat(", seeds=i32, spare_seeds=scalar",
                           {.inputs = {{"seeds", perRow({9, -1})}},
                            .scalars = {{"spare_seeds", 7}}});
  // A row with a seed has the stream 0, and any other that of its number.
  Indices expected = drawWith(7);
  int64_t seeded = drawWith(9).front();
  for (size_t row = 0; row < expected.size(); row += 2)
    expected[row] = seeded;
  EXPECT_EQ(mixed, expected);
}

TOPK_RUN_ON(SamplingDraws, nativeDevices());

} // namespace
