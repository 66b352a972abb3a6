// Which tokens the filters keep.

#include "SamplingTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class SamplingFilters : public DeviceTest {
protected:
  Tokens keep(const std::string &options, const Row &logits,
              const Filters &filters) {
    return readKept(expectAnswer(sampleCall(options, {logits}, {filters})), 0);
  }

  /// The tokens that can be drawn, if none is less likely than 1 in 10.
  Tokens draw(const Row &logits, const Filters &filters) {
    Indices draws = readTokens(expectAnswer(
        sampleCall(kPlainSampler, {logits}, {filters}, {0}, range(0, 96))));
    return {draws.begin(), draws.end()};
  }

  /// They must also be the kept set, which another kernel finds in another way.
  Tokens drawAll(const Numbers &logits, const Filters &filters) {
    Row row = rowOf(kF32, logits);
    Tokens drawn = draw(row, filters);
    Tokens kept = keep(kTellingSampler, row, filters);
    EXPECT_EQ(drawn, kept.empty() ? Tokens{-1} : kept);
    return drawn;
  }

  const std::string vllm = "top_k=i64, top_p=f32, min_p=f32, kept=yes, "
                           "convention=vllm, keep_ties=top_k",
                    sglang = "top_k=i64, top_p=f32, min_p=f32, kept=yes, "
                             "convention=sglang, keep_ties=all";
};

TEST_P(SamplingFilters, GreedyTakesTheFirstOfTheBest) {
  for (double temperature : {0.0, -0.0, -1.0, kNan})
    EXPECT_EQ(drawAll({1, 2, kNan, 2}, {temperature}), Tokens{1});
  EXPECT_EQ(drawAll({1, 2, kNan, 2}, {.topK = 1}), Tokens{1});
}

TEST_P(SamplingFilters, AMaskedTokenIsNeverDrawn) {
  for (double temperature : {1.0, kInfinity})
    EXPECT_EQ(drawAll({kNan, 0, -kInfinity, 0.5}, {temperature, 4}),
              (Tokens{1, 3}));
  EXPECT_EQ(drawAll({kNan, -kInfinity}, {}), Tokens{-1});
  EXPECT_EQ(drawAll({kNan, -kInfinity}, {0, 1}), Tokens{-1});
  EXPECT_EQ(drawAll({}, {}), Tokens{-1});
}

TEST_P(SamplingFilters, InfiniteLogitsShareEverything) {
  Numbers logits = {3e38, kInfinity, 0, kInfinity};
  EXPECT_EQ(draw(rowOf(kF32, logits), {}), (Tokens{1, 3}));
  EXPECT_EQ(drawAll(logits, {.topP = 0.99}), (Tokens{1, 3}));
  EXPECT_EQ(drawAll(logits, {.minP = 1e-30}), (Tokens{1, 3}));
}

TEST_P(SamplingFilters, TopKCutsATieByIndex) {
  EXPECT_EQ(drawAll({0, 0, 1, -0.0, 0}, {.topK = 3}), (Tokens{0, 1, 2}));
  for (int64_t off : {int64_t{0}, int64_t{-1}, int64_t{1} << 32 | 1})
    EXPECT_EQ(drawAll({0, 0, 0}, {.topK = off}), (Tokens{0, 1, 2}));
}

TEST_P(SamplingFilters, TopPKeepsTheShortestPrefixThatReachesIt) {
  EXPECT_EQ(drawAll({0, 0, 0, 0}, {.topP = 0.5}), (Tokens{0, 1}));
  EXPECT_EQ(drawAll({0, 0, 0, 0, 0}, {.topK = 4, .topP = 0.5 + 0x1p-23}),
            (Tokens{0, 1, 2}));
  // The whole row's total is rounded, so a share of it is allowed more.
  EXPECT_EQ(drawAll({0, 0, 0, 0}, {.topP = 0.5 + 0x1p-23}), (Tokens{0, 1}));
  EXPECT_EQ(drawAll({0, 0, 0, 0}, {.topP = 0.5 + 0x3p-24}), (Tokens{0, 1, 2}));
  // As a float, 0.8 is a little more.
  EXPECT_EQ(drawAll(Numbers(5), {.topP = 0.8}), (Tokens{0, 1, 2, 3}));
  for (double p : {0.0, -1.0})
    EXPECT_EQ(drawAll({0, 1, 1}, {.topP = p}), Tokens{1});
  for (double p : {1.0, 2.0, kNan})
    EXPECT_EQ(drawAll({0, 1, 1}, {.topP = p}), (Tokens{0, 1, 2}));
}

TEST_P(SamplingFilters, TopPIsAShareOfWhatTopKKeeps) {
  EXPECT_EQ(drawAll(Numbers(8), {.topK = 4, .topP = 0.5}), (Tokens{0, 1}));
}

TEST_P(SamplingFilters, MinPIsRelativeToTheBestAndComesLast) {
  // Their weights are 0.37, 1, 0.61 and 1.
  Numbers logits = {0, 1, 0.5, 1};
  EXPECT_EQ(drawAll(logits, {.minP = 0.6}), (Tokens{1, 2, 3}));
  EXPECT_EQ(drawAll(logits, {.temperature = 0.5, .minP = 0.6}), (Tokens{1, 3}));
  for (double p : {1.0, 2.0})
    EXPECT_EQ(drawAll(logits, {.minP = p}), (Tokens{1, 3}));
  EXPECT_EQ(drawAll(logits, {.minP = kNan}), (Tokens{0, 1, 2, 3}));
  // Had min-p come first, two tokens would have reached this share.
  EXPECT_EQ(drawAll(logits, {.topP = 0.72, .minP = 0.6}), (Tokens{1, 2, 3}));
}

TEST_P(SamplingFilters, TheConventionsDifferInWhatTopPIsAShareOf) {
  Row logits = logitsOf({.05, .15, .4, .05, .1, .2, .05});
  const Tokens two = {2, 5}, three = {1, 2, 5};
  Filters withTopK = {.topK = 3, .topP = .7},
          withMinP = {.topP = .7, .minP = .3};
  EXPECT_EQ(keep(kTellingSampler, logits, withTopK), two);
  EXPECT_EQ(keep(kTellingSampler, logits, withMinP), three);
  EXPECT_EQ(keep(vllm, logits, withTopK), two);
  EXPECT_EQ(keep(vllm, logits, withMinP), two);
  EXPECT_EQ(keep(sglang, logits, withTopK), three);
  EXPECT_EQ(keep(sglang, logits, withMinP), three);
}

TEST_P(SamplingFilters, TiesAreKeptByTheFiltersThatAreToldTo) {
  Row logits = logitsOf({.15, .4, .15, .05, .15, .1});
  const Tokens cut = {0, 1}, whole = {0, 1, 2, 4};
  EXPECT_EQ(keep(kTellingSampler, logits, {.topK = 2}), cut);
  EXPECT_EQ(keep(vllm, logits, {.topK = 2}), whole);
  EXPECT_EQ(keep(sglang, logits, {.topK = 2}), whole);
  EXPECT_EQ(keep(vllm, logits, {.topP = .5}), cut);
  EXPECT_EQ(keep(sglang, logits, {.topP = .5}), whole);
  // Top-p counts the ties that top-k keeps: .7 of .85 takes three tokens, where
  // .7 of .55 takes one.
  EXPECT_EQ(keep(vllm, logits, {.topK = 2, .topP = .7}), (Tokens{0, 1, 2}));
  EXPECT_EQ(keep(kTellingSampler, logits, {.topK = 2, .topP = .7}), Tokens{1});
}

TEST_P(SamplingFilters, TheKeptSetIsCutOrPaddedToItsMatrix) {
  Call call = sampleCall(kTellingSampler, {ramp(kF32, 70)}, {{.topK = 40}});
  call.keptWords = 4;
  EXPECT_EQ(expectAnswer(call).numbers("kept", 0),
            (Numbers{-(1 << 30), -1, 63, 0}));
  call.keptWords = 1;
  EXPECT_EQ(readKept(expectAnswer(call), 0), (Tokens{30, 31}));
}

TEST_P(SamplingFilters, GreedyWithNoTopK) {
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

TEST_P(SamplingFilters, EveryDistribution) {
  forEveryDistribution(kF32, 3000, [&](const Row &row) {
    Call call = sampleCall(kPlainSampler, {row},
                           {{1, 50, 0.9}, {0.5, 0, 0.95}, {9, 2000}}, {1},
                           {static_cast<int64_t>(random())});
    call.plan = kSmallPlan;
    expectAnswerWithAndWithoutBuffers(call);
  });
}

// The other tokens' depths overflow, so they weigh nothing for top-p, though
// the race gives them nearly the peak's chance.
TEST_P(SamplingFilters, ANucleusWhoseDepthsOverflow) {
  Row logits = constant(kF32, 9001, -3.3e38);
  logits.front() = encodeScore(kF32, 3e38);
  Call call =
      sampleCall(kPlainSampler, {logits}, {{kInfinity, 0, 0.9}}, range(0, 16));
  call.plan = kVocabularyPlan;
  expectAnswer(call);
}

TEST_P(SamplingFilters, AVocabulary) {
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

TOPK_RUN_ON(SamplingFilters, nativeDevices());

} // namespace
