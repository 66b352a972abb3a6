// Logprobs, ranks and the lists of the likeliest tokens.

#include "SamplingTest.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::test;

namespace {

class SamplingLogprobs : public DeviceTest {
protected:
  Trial list(const std::string &options, const Row &logits,
             const std::vector<Filters> &filters, int32_t listed = 8) {
    Call call =
        sampleCall(options, {logits}, filters, {0}, range(0, filters.size()));
    call.listed = listed;
    call.plan = kVocabularyPlan;
    return expectAnswer(call);
  }

  static void expectShares(const Trial &trial, int32_t row,
                           const Numbers &shares) {
    for (std::string prefix : {"", "top_"}) {
      Numbers tokens = trial.numbers(prefix + "tokens", row),
              logprobs = trial.numbers(prefix + "logprobs", row);
      for (size_t at = 0; at < tokens.size(); ++at)
        if (double exact = std::log(shares.at(tokens[at])); exact > -128)
          EXPECT_NEAR(logprobs[at], exact, 1e-5) << "row " << row;
    }
    double own = shares.at(trial.indices(row).front());
    EXPECT_EQ(
        trial.numbers("ranks", row).front(),
        std::ranges::count_if(shares, [&](double x) { return x >= own; }));
  }

  /// Each of the filters is a row.
  void expectBothKinds(const Row &logits, const std::vector<Filters> &filters) {
    Trial raw = list(kRawSampler, logits, filters),
          processed = list(kTellingSampler, logits, filters);
    Numbers unfiltered = trueShares(logits);
    for (int32_t row = 0; row < std::ssize(filters); ++row) {
      expectShares(raw, row, unfiltered);
      expectShares(processed, row, trueShares(logits, filters[row]));
      EXPECT_EQ(raw.indices(row), processed.indices(row));
    }
  }
};

TEST_P(SamplingLogprobs, AreCloseToThoseOfDoubles) {
  std::vector<float> model = toFloats(kF32, peaked(kF32, 2000, random));
  for (double offset : {0, -100, 1000}) {
    SCOPED_TRACE(offset);
    Row logits;
    for (float logit : model)
      logits.push_back(encodeScore(kF32, logit + offset));
    expectBothKinds(
        logits,
        {{}, {0.05}, {0.3}, {7}, {0.7, 50}, {3, 0, 0.9}, {5, 0, 1, 0.1}});
  }
}

TEST_P(SamplingLogprobs, OfSubnormalLogitsAtTheLowestTemperature) {
  Row logits = rowOf(kF32, {0x1.477p-137, 0x1.44p-141, 0x1.3bc8p-136});
  Filters coldest{0x1p-126};
  expectShares(list(kTellingSampler, logits, {coldest}, 3), 0,
               trueShares(logits, coldest));
}

TEST_P(SamplingLogprobs, AreCloseOverAVocabulary) {
  expectBothKinds(peaked(kF32, 151'936, random), {{1.3}});
  // Nearly all the weight lies 11 below the peak, where an error in the
  // temperature's inverse counts the most.
  Row plateau = constant(kF32, 151'936, 20.1);
  plateau[777] = encodeScore(kF32, 27.7);
  expectBothKinds(plateau, {{0.7}});
}

TEST_P(SamplingLogprobs, ARankCountsTheTies) {
  Row logits = rowOf(kF32, {1, 3, 2, 3, 2, kNan, 2});
  for (const char *options : {kRawSampler, kTellingSampler}) {
    Trial trial = list(options, logits, std::vector(24, Filters{4}));
    std::map<int64_t, double> ranks;
    for (int32_t row = 0; row < 24; ++row)
      ranks[trial.indices(row).front()] = trial.numbers("ranks", row).front();
    EXPECT_EQ(ranks, (std::map<int64_t, double>{
                         {0, 6}, {1, 2}, {2, 5}, {3, 2}, {4, 5}, {6, 5}}));
  }
}

TEST_P(SamplingLogprobs, ATieMayReachPastTheBestTokens) {
  Row logits = constant(kF32, 3000, -30);
  std::fill_n(logits.begin() + 1000, 200, encodeScore(kF32, 1));
  EXPECT_EQ(list(kRawSampler, logits, {{0}}).numbers("ranks", 0), Numbers{200});
  // A processed rank counts only the ties that are kept.
  EXPECT_EQ(list(kTellingSampler, logits, {{1, 70}}).numbers("ranks", 0),
            Numbers{70});
}

TEST_P(SamplingLogprobs, ListsArePadded) {
  auto areLogsOf = [](const Numbers &shares) {
    std::vector<testing::Matcher<double>> logs;
    for (double share : shares)
      logs.push_back(testing::DoubleNear(std::log(share), 1e-6));
    return testing::ElementsAreArray(logs);
  };
  Row logits = logitsOf({.2, kNan, .6, 0, .2});
  Trial raw = list(kRawSampler, logits, {{0}}, 4);
  EXPECT_EQ(raw.numbers("top_tokens", 0), (Numbers{2, 0, 4, -1}));
  EXPECT_THAT(raw.numbers("top_logprobs", 0), areLogsOf({.6, .2, .2, 0}));
  EXPECT_THAT(raw.numbers("logprobs", 0), areLogsOf({.6}));

  Trial processed = list(kTellingSampler, logits, {{1, 2}, {0}}, 3);
  EXPECT_EQ(processed.numbers("top_tokens", 0), (Numbers{2, 0, -1}));
  EXPECT_THAT(processed.numbers("top_logprobs", 0), areLogsOf({.75, .25, 0}));
  EXPECT_EQ(processed.numbers("top_tokens", 1), (Numbers{2, -1, -1}));
  EXPECT_EQ(processed.numbers("logprobs", 1), Numbers{0});
}

TEST_P(SamplingLogprobs, OfInfiniteLogitsAndOfNone) {
  for (const char *options : {kRawSampler, kTellingSampler}) {
    Trial two = list(options, rowOf(kF32, {kInfinity, 9, kInfinity}), {{}});
    EXPECT_NEAR(two.numbers("logprobs", 0).front(), std::log(0.5), 1e-6);
    EXPECT_EQ(two.numbers("ranks", 0), Numbers{2});

    Trial none = list(options, rowOf(kF32, {kNan, -kInfinity}), {{}}, 2);
    EXPECT_EQ(none.numbers("logprobs", 0), Numbers{-kInfinity});
    EXPECT_EQ(none.numbers("ranks", 0), Numbers{0});
    EXPECT_EQ(none.numbers("top_tokens", 0), (Numbers{-1, -1}));
  }
}

TOPK_RUN_ON(SamplingLogprobs, nativeDevices());

} // namespace
