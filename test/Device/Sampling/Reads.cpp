// The tables of reads in docs/sampling.md.

#include "SamplingTest.h"

#include "topk/Reference/Elements.h"

#include <algorithm>
#include <set>

using namespace topk;
using namespace topk::test;

namespace {

class SamplingReads : public DeviceTest {
protected:
  static constexpr int32_t kVocabulary = 32'000;
  enum Label { FewTokens = 1, WholeRow, NoFilter, Head };
  /// A label, and the number of reads.
  using Way = std::pair<int32_t, int32_t>;

  Way follow(Call call) {
    call.plan = kVocabularyPlan;
    RowTrace trace = expectAnswer(call).traces().front();
    return {trace.label, trace.reads};
  }
  Way follow(const std::string &options, const Row &logits,
             const Filters &filters) {
    return follow(sampleCall(options, {logits}, {filters}));
  }

  Row model = peaked(kF32, kVocabulary, random),
      flat = normal(kF32, kVocabulary, random);
};

TEST_P(SamplingReads, MostRowsTakeOne) {
  for (const Row &logits : {model, flat}) {
    EXPECT_EQ(follow(kPlainSampler, logits, {}), Way(NoFilter, 1));
    EXPECT_EQ(follow(kPlainSampler, logits, {0, 500, 0.9}), Way(NoFilter, 1));
    EXPECT_EQ(follow(kPlainSampler, logits, {1, 128, 0.9}), Way(FewTokens, 1));
    EXPECT_EQ(follow(kPlainSampler, logits, {1, 129}), Way(Head, 1));
    EXPECT_EQ(follow(kPlainSampler, logits, {1, 1024, 0.9}), Way(Head, 1));
    EXPECT_EQ(follow(kPlainSampler, logits, {.minP = 0.2}), Way(Head, 1));
  }
  EXPECT_EQ(follow(kPlainSampler, model, {.topP = 0.9}), Way(Head, 1));
}

TEST_P(SamplingReads, FiltersThatKeepThousandsMayTakeMore) {
  EXPECT_EQ(follow(kPlainSampler, flat, {.minP = 0.001}), Way(Head, 1));
  EXPECT_EQ(follow(kPlainSampler, flat, {1, 5000}), Way(WholeRow, 2));
  EXPECT_EQ(follow(kPlainSampler, flat, {1, 5000, 0.9}), Way(WholeRow, 4));
}

TEST_P(SamplingReads, AFlatNucleusTakesASecondIfALightTokenArrivesFirst) {
  constexpr int32_t kRows = 32;
  Row logits = flat;
  for (Bits &logit : logits)
    logit = encodeScore(kF32, reference::decodeScore(kF32, logit) * 2.5);
  Call call = sampleCall(kPlainSampler, {logits}, {{.topP = 0.9}}, {0},
                         range(0, kRows));
  call.plan = kVocabularyPlan;
  std::set<Way> ways;
  for (Trial trial = expectAnswer(call); const RowTrace &trace : trial.traces())
    ways.emplace(trace.label, trace.reads);
  EXPECT_EQ(ways, (std::set{Way(Head, 1), Way(WholeRow, 2)}));
}

TEST_P(SamplingReads, ALaterArrivalAtTheEdgeOfAFlatNucleusTakesAThird) {
  // Top-p keeps about half of a tie, which has two fifths of the weight.
  constexpr int32_t kTied = 3000, kBetter = 2000, kRows = 120;
  Row logits = constant(kF32, kTied, 0);
  for (int32_t at = 0; at < kBetter; ++at)
    logits.push_back(encodeScore(kF32, 0.5 + at * 0.5 / kBetter));
  Numbers shares = trueShares(logits, {.topP = 0.8});
  ASSERT_NEAR(std::ranges::count(shares, 0), kTied / 2.0, 100);

  Call call = sampleCall(kPlainSampler, {logits}, {{.topP = 0.8}}, {0},
                         range(0, kRows));
  call.plan = kVocabularyPlan;
  Trial trial = expectAnswer(call);
  std::vector<RowTrace> traces = trial.traces();
  std::multiset<int32_t> inside, atEdge;
  for (int32_t row = 0; row < kRows; ++row) {
    int64_t token = trial.indices(row).front();
    EXPECT_GT(shares.at(token), 0);
    (token < kTied ? atEdge : inside).insert(traces[row].reads);
  }
  // The second read decides the first arrival, even within the tie.
  EXPECT_GT(atEdge.count(2), atEdge.count(3));
  EXPECT_GT(atEdge.count(3), 0U);
  EXPECT_GT(inside.count(2), inside.size() * 0.9);
}

TEST_P(SamplingReads, ANucleusThatEndsWithinTheErrorTakesAnExactSoftmax) {
  // Eight of ten equal tokens are just 0.8 of the whole, so whether a ninth is
  // kept depends on the total's last bits.
  constexpr int32_t kRows = 64;
  Row logits = constant(kF32, 10, 50);
  logits.resize(kVocabulary, encodeScore(kF32, -INFINITY));
  Call call = sampleCall(kPlainSampler, {logits}, {{.topP = 0.8}}, {0},
                         range(0, kRows));
  call.plan = kVocabularyPlan;
  Trial trial = expectAnswer(call);
  EXPECT_EQ(std::ranges::max(readTokens(trial)), 7);
  EXPECT_EQ(std::ranges::max(trial.traces(), {}, &RowTrace::reads).reads, 2);
}

TEST_P(SamplingReads, RawLogprobsShareTheReadButForALowRank) {
  EXPECT_EQ(follow(kRawSampler, model, {}), Way(NoFilter, 1));
  EXPECT_EQ(follow(kRawSampler, flat, {1, 50}), Way(FewTokens, 1));
  EXPECT_EQ(follow(kRawSampler, model, {.topP = 0.9}), Way(Head, 1));
  EXPECT_EQ(follow(kRawSampler, flat, {100}), Way(NoFilter, 2));
}

TEST_P(SamplingReads, TheKeptSetTakesOneMore) {
  EXPECT_EQ(follow(kTellingSampler, model, {}), Way(NoFilter, 2));
  EXPECT_EQ(follow(kTellingSampler, model, {0}), Way(FewTokens, 2));
  EXPECT_EQ(follow(kTellingSampler, flat, {1, 1024, 0.9}), Way(Head, 2));
  // Two are to find the end of the nucleus, and one is for the rank.
  EXPECT_EQ(follow(kTellingSampler, flat, {.topP = 0.9}), Way(WholeRow, 6));
}

TEST_P(SamplingReads, AFarPeakTakesOneMore) {
  // One of these is for the kept set.
  EXPECT_EQ(follow(kTellingSampler, model, {0.01, 0, 0.9}), Way(Head, 3));
  // Without that, top-p needs no exact softmax.
  EXPECT_EQ(follow(kPlainSampler, model, {0.01, 0, 0.9}), Way(Head, 1));
  EXPECT_EQ(follow(kPlainSampler, model, {0.01}), Way(NoFilter, 1));
}

TEST_P(SamplingReads, ARejectedDraftTakesOneMore) {
  Call call = sampleCall("drafts=1, draft_probs=f32", {flat});
  call.inputs["draft_tokens"] = perRow({7});
  Row &draftProbs =
      call.inputs["draft_probs"].rows.emplace_back(kVocabulary, 0);
  EXPECT_EQ(follow(call), Way(NoFilter, 1));
  draftProbs[7] = encodeScore(kF32, 1);
  EXPECT_EQ(follow(call), Way(NoFilter, 2));
}

TOPK_RUN_ON(SamplingReads, nativeDevices());

} // namespace
