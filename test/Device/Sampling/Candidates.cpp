// Sampling from a list of candidates, as the shards of a vocabulary offer them.

#include "SamplingTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class SamplingCandidates : public DeviceTest {
protected:
  static Call listCall(const Row &logits, const Indices &ids,
                       const std::vector<Filters> &filters) {
    Call call =
        sampleCall("temperature=f32, top_k=i64, top_p=f32, candidates=512,"
                   " ids=i64, vocabulary=scalar",
                   {logits}, filters, {3}, range(0, 48));
    call.inputs["ids"] = integerRows({ids});
    call.scalars["vocabulary"] = int64_t{5000};
    return call;
  }

  Tokens drawAll(const Numbers &logits, const Indices &ids,
                 const Filters &filters) {
    Indices tokens =
        readTokens(expectAnswer(listCall(rowOf(kF32, logits), ids, {filters})));
    return {tokens.begin(), tokens.end()};
  }
};

TEST_P(SamplingCandidates, TiesGoToTheLowerIdWhereverItStands) {
  EXPECT_EQ(drawAll({1, 1, 1, 1}, {900, 7, 4000, 30}, {.topK = 2}),
            (Tokens{7, 30}));
  EXPECT_EQ(drawAll({1, 1, 1, 1}, {900, 7, 4000, 30}, {.topP = 0.7}),
            (Tokens{7, 30, 900}));
  EXPECT_EQ(drawAll({1, 1, 1, 1}, {900, 7, 4000, 30}, {0}), Tokens{7});
}

TEST_P(SamplingCandidates, PaddingAndRepeatedIdsDoNotCount) {
  EXPECT_EQ(drawAll({50, 0, 50, 1}, {-1, 8, 8, 9}, {.topP = 0.6}), Tokens{9});
  EXPECT_EQ(drawAll({1, 2}, {-1, -7}, {}), Tokens{-1});
}

TEST_P(SamplingCandidates, TheyDrawWhatTheWholeRowWould) {
  Indices ids(500);
  for (int64_t &id : ids)
    id = static_cast<int64_t>(random() % 5001) - 1;
  forEveryDistribution(kF32, 500, [&](const Row &row) {
    expectAnswerWithAndWithoutBuffers(
        listCall(row, ids, {{}, {1, 50, 0.9}, {0.5, 0, 0.95}, {9, 300}}));
  });
}

TOPK_RUN_ON(SamplingCandidates, nativeDevices());

} // namespace
