// Verifying drafts, and the program `accept`.

#include "SamplingTest.h"

#include <algorithm>

using namespace topk;
using namespace topk::test;

namespace {

class SamplingDrafts : public DeviceTest {
protected:
  /// Gives each sequence's tokens, for its one draft and for its bonus.
  std::pair<Indices, Indices> verify(const Row &logits, const Filters &filters,
                                     const Indices &drafts,
                                     const Numbers &draftProbs) {
    Call call =
        sampleCall("temperature=f32, top_p=f32, drafts=1, draft_probs=f32",
                   {logits}, {filters}, range(0, std::ssize(drafts)));
    call.inputs["draft_tokens"] = perRow(drafts);
    call.inputs["draft_probs"].rows = {rowOf(kF32, draftProbs)};
    Indices tokens = readTokens(expectAnswer(call)), verified, bonus;
    for (size_t row = 0; row < tokens.size(); ++row)
      (row % 2 == 0 ? verified : bonus).push_back(tokens[row]);
    return {verified, bonus};
  }

  /// With the seeds of `verify`.
  Indices decode(const Row &logits, const Filters &filters, int64_t sequences,
                 int64_t offset = 0) {
    return readTokens(expectAnswer(sampleCall(
        kPlainSampler, {logits}, {filters}, range(0, sequences), {offset})));
  }

  /// Two drafts for each sequence, with a history and no `draft_probs`.
  static Call chainCall(const Row &logits, const Filters &filters,
                        const std::vector<Indices> &drafts, double penalty) {
    Call call = sampleCall("temperature=f32, drafts=2, draft_tokens=i64, "
                           "output_counts=i32, frequency_penalty=f32",
                           {logits}, {filters}, range(0, drafts.size()), {10});
    call.inputs["draft_tokens"] = integerRows(drafts);
    call.inputs["output_counts"] = integerRows({Indices(logits.size())});
    call.inputs["frequency_penalty"] = perRow(kF32, {penalty});
    return call;
  }

  void expectAccepted(const Indices &tokens, const Indices &drafts,
                      double accepted, const Indices &left) {
    Trial trial =
        expectAnswer({.program = parseProgramName("accept(draft_tokens=i64)"),
                      .rows = integerRows({tokens}).rows,
                      .inputs = {{"draft_tokens", integerRows({drafts})}}});
    EXPECT_EQ(trial.numbers("accepted", 0), Numbers{accepted});
    EXPECT_EQ(trial.indices(0), left);
  }
};

TEST_P(SamplingDrafts, WithoutProbabilitiesTheTokensAreThoseOfPlainDecoding) {
  Row logits = normal(kF32, 500, random);
  Indices tokens = readTokens(expectAnswer(
      chainCall(logits, {0.8}, {{4, 9}, {-1, -1}, {7, 500}}, /*penalty=*/0)));
  for (int position = 0; position < 3; ++position)
    EXPECT_EQ(
        (Indices{tokens[position], tokens[3 + position], tokens[6 + position]}),
        decode(logits, {0.8}, 3, 10 + position));
}

TEST_P(SamplingDrafts, EarlierDraftsCountAsOutput) {
  Call call = chainCall(rowOf(kF32, {9, 8.5, 7.75}), {0},
                        {{0, 1}, {0, 0}, {-1, int64_t{1} << 32}}, 1);
  EXPECT_EQ(readTokens(expectAnswer(call)),
            (Indices{0, 1, 0, 0, 1, 1, 0, 0, 0}));
  call.inputs["output_counts"] = integerRows({{1, -3, 0}});
  EXPECT_EQ(readTokens(expectAnswer(call)),
            (Indices{1, 1, 2, 1, 1, 1, 1, 1, 1}));
}

TEST_P(SamplingDrafts, VerifyingKeepsTheTargetsDistribution) {
  Row target = logitsOf({.3, .05, .25, .1, .2, .02, .08});
  const Numbers draftProbs = {.05, .3, .1, .3, .05, .2, 0};
  Filters filters = {.topP = 0.95};
  Numbers shares = trueShares(target, filters);
  int64_t sequences = isGpu() ? 100'000 : 500;

  Indices independent(sequences);
  std::discrete_distribution<int64_t> draw(draftProbs.begin(),
                                           draftProbs.end());
  std::ranges::generate(independent, [&] { return draw(random); });
  // These drafts are drawn with the very bits that their verifier has.
  for (const Indices &drafts :
       {independent, decode(logitsOf(draftProbs), {}, sequences)}) {
    auto [tokens, bonus] = verify(target, filters, drafts, draftProbs);
    EXPECT_FALSE(fitShares(drafts, shares));
    EXPECT_TRUE(fitShares(tokens, shares));
    EXPECT_TRUE(fitShares(bonus, shares));

    // No verifier can accept more often than the sum of min(p, q).
    double overlap = 0;
    for (size_t token = 0; token < shares.size(); ++token)
      overlap += std::min(shares[token], draftProbs[token]);
    Indices rejections(sequences);
    std::ranges::transform(tokens, drafts, rejections.begin(),
                           std::not_equal_to());
    EXPECT_TRUE(fitShares(rejections, {overlap, 1 - overlap}));
  }
}

TEST_P(SamplingDrafts, ARejectedDraftGivesWayToTheExcess) {
  Row target = logitsOf({.5, .3, .2, 0});
  auto tokensFor = [&](int64_t draft, const Numbers &draftProbs,
                       const Filters &filters = {}) {
    Indices tokens =
        verify(target, filters, Indices(24, draft), draftProbs).first;
    return Tokens(tokens.begin(), tokens.end());
  };
  EXPECT_EQ(tokensFor(1, {.6, .2, .2, 0}), Tokens{1});
  EXPECT_EQ(tokensFor(0, {1, .4, 0, 0}), (Tokens{0, 2}));
  // A draft that is masked, or is filtered out, is never accepted.
  EXPECT_EQ(tokensFor(3, {.6, .1, .3, 0}), Tokens{1});
  EXPECT_EQ(tokensFor(2, {0, .9, .1, 0}, {.topP = 0.7}), Tokens{0});
  EXPECT_EQ(tokensFor(1, {0, 1, 0, 0}, {0}), Tokens{0});
  for (double zero : {0.0, -1.0, kNan}) {
    EXPECT_EQ(tokensFor(2, {.5, .5, zero, 0}), Tokens{2});
    EXPECT_EQ(tokensFor(3, {.6, .4, zero, 0}), Tokens{2});
  }
}

TEST_P(SamplingDrafts, WithNoDraftOrNoExcessTheTokenIsTheRowsSample) {
  Row target = logitsOf({.5, .3, .2, 0});
  Indices plain = decode(target, {}, 16);
  for (int64_t none : {-1, 4})
    EXPECT_EQ(verify(target, {}, Indices(16, none), {1, 0, 0, 0}).first, plain);
  auto [tokens, bonus] = verify(target, {}, Indices(16, 3), {1, 1, 1, 1});
  EXPECT_EQ(tokens, plain);
  EXPECT_EQ(bonus, decode(target, {}, 16, /*offset=*/1));
  // What a filter keeps is raced on the chip, by other code.
  EXPECT_EQ(verify(target, {.topP = 0.7}, Indices(16, 3), {1, 1, 1, 1}).first,
            decode(target, {.topP = 0.7}, 16));
}

TEST_P(SamplingDrafts, AChainEndsAfterTheFirstTokenThatIsNotItsDraft) {
  expectAccepted({5, 6, 7, 8}, {5, 6, 7}, 3, {5, 6, 7, 8});
  expectAccepted({5, 9, 7, 8}, {5, 6, 7}, 1, {5, 9, -1, -1});
  expectAccepted({0, 6, 7, 8}, {5, 6, 7}, 0, {0, -1, -1, -1});
  expectAccepted({5, 6, 7, 8}, {5, -1, -1}, 1, {5, 6, -1, -1});
  expectAccepted({5, 6, 7, 8}, {5, 6, (int64_t{1} << 32) + 7}, 2,
                 {5, 6, 7, -1});
  // A row that has no token does not accept the padding.
  expectAccepted({5, -1, -1, 8}, {5, -1, -1}, 1, {5, -1, -1, -1});
}

TOPK_RUN_ON(SamplingDrafts, nativeDevices());

} // namespace
