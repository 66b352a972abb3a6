// The tables of reads in docs/sampling.md.

#include "SamplingTest.h"

#include <algorithm>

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

TEST_P(SamplingReads, FiltersThatKeepThousandsTakeMore) {
  EXPECT_EQ(follow(kPlainSampler, flat, {.topP = 0.9}), Way(WholeRow, 2));
  EXPECT_EQ(follow(kPlainSampler, flat, {.minP = 0.001}), Way(WholeRow, 2));
  EXPECT_EQ(follow(kPlainSampler, flat, {1, 5000}), Way(WholeRow, 3));
  EXPECT_EQ(follow(kPlainSampler, flat, {1, 5000, 0.9}), Way(WholeRow, 4));
}

TEST_P(SamplingReads, ATokenAtTheEdgeOfAFlatNucleusTakesAThird) {
  // Top-p keeps the first 428 of a tie, which has a tenth of the weight.
  constexpr int32_t kTied = 900, kKept = 428, kBetter = 4000, kRows = 80;
  Row logits = constant(kF32, kTied, 0);
  for (int32_t at = 0; at < kBetter; ++at)
    logits.push_back(encodeScore(kF32, 0.5 + at * 0.5 / kBetter));
  Numbers shares = trueShares(logits, {.topP = 0.95});
  ASSERT_EQ(std::ranges::count(shares, 0), kTied - kKept);

  Call call = sampleCall(kPlainSampler, {logits}, {{.topP = 0.95}}, {0},
                         range(0, kRows));
  call.plan = kVocabularyPlan;
  Trial trial = expectAnswer(call);
  std::multiset<int32_t> inside, atEdge;
  for (int32_t row = 0; row < kRows; ++row) {
    int64_t token = trial.indices(row).front();
    EXPECT_GT(shares.at(token), 0);
    (token < kTied ? atEdge : inside).insert(trial.traces()[row].reads);
  }
  ASSERT_FALSE(atEdge.empty());
  EXPECT_EQ(*atEdge.begin(), 3);
  // The others are rows whose first arrival lay at the edge, and was rejected.
  EXPECT_GT(inside.count(2), inside.size() * 0.8);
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
  EXPECT_EQ(follow(kPlainSampler, model, {0.01, 0, 0.9}), Way(Head, 2));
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
