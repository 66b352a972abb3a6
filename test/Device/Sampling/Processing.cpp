// Masks, biases and penalties, and the slots that a row takes them from.

#include "SamplingTest.h"

#include <gmock/gmock.h>

#include <numbers>

using namespace topk;
using namespace topk::test;

namespace {

class SamplingProcessing : public DeviceTest {
protected:
  static constexpr int32_t kMostTokens = 80;

  /// One row in one slot, with every step, and none that has an effect yet. The
  /// first token has the logit 0.
  static Call neutralCall(const Numbers &logits) {
    Call call = sampleCall(
        "requests=i64, temperature=f32, bitmask=yes, bitmask_rows=i64, bias=6, "
        "bias_ids=i64, bias_counts=i32, output_counts=i64, prompt_mask=yes, "
        "repetition_penalty=f32, frequency_penalty=f32, presence_penalty=f32, "
        "logprobs=processed, top_logprobs=" +
            std::to_string(kMostTokens),
        {rowOf(kF32, logits)});
    call.listed = kMostTokens;
    for (const char *name : {"requests", "bitmask", "bias_ids", "bias_values",
                             "bias_counts", "prompt_mask"})
      call.inputs[name] = perRow({0});
    call.inputs["bitmask_rows"] = perRow({-1});
    call.inputs["output_counts"] = integerRows({Indices(logits.size())});
    setPenalties(call, 1, 0, 0);
    return call;
  }

  static void setPenalties(Call &call, double repetition, double frequency,
                           double presence) {
    call.inputs["repetition_penalty"] = perRow(kF32, {repetition});
    call.inputs["frequency_penalty"] = perRow(kF32, {frequency});
    call.inputs["presence_penalty"] = perRow(kF32, {presence});
  }

  static void setBias(Call &call, const Indices &ids, const Numbers &values,
                      int64_t count = INT32_MAX) {
    call.inputs["bias_ids"] = integerRows({ids});
    call.inputs["bias_values"].rows = {rowOf(kF32, values)};
    call.inputs["bias_counts"] = perRow({count});
  }

  /// The logprobs tell the processed logits, given that the first is 0.
  void expectLogits(const Call &call, const Numbers &expected,
                    int32_t row = 0) {
    Trial trial = expectAnswer(call);
    Numbers tokens = trial.numbers("top_tokens", row),
            logprobs = trial.numbers("top_logprobs", row);
    Numbers logits(call.rows.front().size(), -kInfinity);
    for (size_t at = 0; tokens[at] >= 0; ++at)
      logits.at(tokens[at]) = logprobs[at];
    for (double first = logits.front(); double &logit : logits)
      logit -= first;
    EXPECT_THAT(logits,
                testing::Pointwise(testing::DoubleNear(1e-5), expected));
  }

  static Numbers allowOnly(size_t size, const Tokens &allowed) {
    Numbers logits(size, -kInfinity);
    for (int64_t token : allowed)
      logits[token] = 0;
    return logits;
  }
};

TEST_P(SamplingProcessing, ABitmaskMasksWhatLiesPastItsEnd) {
  Call call = sampleCall("bitmask=yes, kept=yes", {constant(kF32, 70, 0)}, {},
                         {0}, {0, 1, 2});
  call.inputs["bitmask"] = integerRows({{INT32_MIN + 2, 5}, {0, 8}, {0, 0}});
  // The row's vectors then straddle the mask's words.
  call.scoreLayout = {.rowStride = 71};
  Trial trial = expectAnswer(call);
  EXPECT_EQ(readKept(trial, 0), (Tokens{1, 31, 32, 34}));
  EXPECT_EQ(trial.indices(1), Indices{35});
  EXPECT_EQ(trial.indices(2), Indices{-1});
}

TEST_P(SamplingProcessing, ARowTakesTheBitmaskThatItNames) {
  Call call = neutralCall(Numbers(70));
  call.inputs["bitmask"] = integerRows({{3, 0, -1}, {1, 1, 0}});
  auto expectWith = [&](int64_t mask, const Numbers &logits) {
    call.inputs["bitmask_rows"] = perRow({mask});
    expectLogits(call, logits);
  };
  expectWith(0, allowOnly(70, {0, 1, 64, 65, 66, 67, 68, 69}));
  expectWith(1, allowOnly(70, {0, 32}));
  for (int64_t missing : Indices{-1, 2, int64_t{1} << 32, INT64_MIN})
    expectWith(missing, Numbers(70));
}

TEST_P(SamplingProcessing, OfEqualIdsTheFirstBiasCounts) {
  Call call = neutralCall({0, 1, 2, 3});
  setBias(call, {3, 1, 1, 2, 3, 1}, {-5, 0.5, 7, -kInfinity, 7, 7});
  expectLogits(call, {0, 1.5, -kInfinity, -2});
}

TEST_P(SamplingProcessing, ABiasOutsideTheVocabularyDoesNothing) {
  Call call = neutralCall({0, 1, 2, 3});
  constexpr int64_t kFar = int64_t{1} << 32;
  setBias(call, {-1, 4, kFar + 1, 2 - kFar, INT32_MAX, 3}, {9, 9, 9, 9, 9, 1});
  expectLogits(call, {0, 1, 2, 4});
}

TEST_P(SamplingProcessing, OnlyTheCountedBiasesApply) {
  Call call = neutralCall({0, 0, 0, 0});
  for (const auto &[count, logits] :
       {std::pair<int64_t, Numbers>{-1, {0, 0, 0, 0}},
        {0, {0, 0, 0, 0}},
        {2, {0, 2, 0, 1}},
        {99, {0, 2, 3, 1}}}) {
    setBias(call, {3, 1, 2}, {1, 2, 3}, count);
    expectLogits(call, logits);
  }
}

TEST_P(SamplingProcessing, PenaltiesActOnTheTokensThatWereSeen) {
  // Tokens 1 and 2 are in the prompt, and 2, 3 and 4 in the output.
  const Numbers logits = {0, 4, -1, 6, -2, 3, 1};
  Call call = neutralCall(logits);
  call.inputs["prompt_mask"] = perRow({0b110});
  call.inputs["output_counts"] = integerRows({{0, 0, 1, 3, 2, 0, -4}});
  auto expectWith = [&](double repetition, double frequency, double presence,
                        const Numbers &expected) {
    setPenalties(call, repetition, frequency, presence);
    expectLogits(call, expected);
  };
  expectWith(2, 0, 0, {0, 2, -2, 3, -4, 3, 1});
  expectWith(1, 0.5, 0, {0, 4, -1.5, 4.5, -3, 3, 1});
  expectWith(1, 0, -1, {0, 4, 0, 7, -1, 3, 1});
  expectWith(2, 0.5, 1, {0, 2, -3.5, 0.5, -6, 3, 1});
  for (double odd : {kNan, kInfinity, -kInfinity})
    expectWith(odd, odd, odd, logits);
  for (double odd : {0, -2})
    expectWith(odd, 0, 0, logits);
}

TEST_P(SamplingProcessing, TheStepsApplyInOrder) {
  Call call = neutralCall({0, 1, 1});
  call.inputs["bitmask"] = perRow({0b011});
  call.inputs["bitmask_rows"] = perRow({0});
  setBias(call, {1, 2}, {-3, kInfinity});
  call.inputs["output_counts"] = integerRows({{0, 1, 0}});
  setPenalties(call, 2, 1, 0);
  call.inputs["temperature"] = perRow(kF32, {0.5});
  expectLogits(call, {0, ((1 - 3) * 2 - 1) / 0.5, -kInfinity});
}

TEST_P(SamplingProcessing, ARowTakesTheSettingsOfItsSlot) {
  Call call = neutralCall({0, -1, -2});
  call.slots = 2;
  call.inputs["requests"] = perRow({1, 0, 1, -1, 2, int64_t{1} << 32});
  call.inputs["temperature"] = perRow(kF32, {1, 0.5});
  setBias(call, {1}, {3});
  call.inputs["bias_ids"] = perRow({1, 2});
  call.inputs["output_counts"] = integerRows({{0, 0, 1}, {0, 2, 0}});
  call.inputs["frequency_penalty"] = perRow(kF32, {1, 0.25});
  expectLogits(call, {0, 2, -3}, /*row=*/1);
  for (int32_t row : {0, 2})
    expectLogits(call, {0, -3, 2}, row);
  // A row without a slot is greedy, and has no bias.
  for (int32_t row : {3, 4, 5})
    expectLogits(call, allowOnly(3, {0}), row);
}

TEST_P(SamplingProcessing, ProbabilitiesNeedNotSumToOne) {
  Call call = sampleCall("probabilities=yes, logprobs=raw, kept=yes",
                         {rowOf(kF32, {0, 3, -1, 3, kNan})});
  Trial trial = expectAnswer(call);
  EXPECT_EQ(readKept(trial, 0), (Tokens{1, 3}));
  EXPECT_NEAR(trial.numbers("logprobs", 0).front(), -std::numbers::ln2, 1e-6);
}

TOPK_RUN_ON(SamplingProcessing, nativeDevices());

} // namespace
