// Selecting blocks of tokens.

#include "DeviceTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class BlockSparse : public DeviceTest {
protected:
  struct Question {
    int32_t k;
    int64_t first = 0, recent = 0, start = 0, length = INT64_MAX;
  };

  /// Blocks of two scores, in order of their maxima.
  Trial ask(const Question &question, const std::vector<double> &scores = {
                                          0, 1, 9, 2, 3, 7, 8, 4, 5, 5, 2}) {
    return expectAnswerWithAndWithoutBuffers(Call{
        .program = parseProgramName("select_blocks(block_size=2, order=value,"
                                    " starts=i64, lengths=i64, values=yes)"),
        .k = question.k,
        .rows = {rowOf(kF32, scores)},
        .inputs = {{"starts", perRow({question.start})},
                   {"lengths", perRow({question.length})}},
        .scalars = {{"first", question.first}, {"recent", question.recent}},
        .plan = kWarpPlan});
  }
};

TEST_P(BlockSparse, ABlockIsAsGoodAsItsBest) {
  Trial trial = ask({7});
  EXPECT_EQ(trial.indices(0), (Indices{1, 3, 2, 4, 5, 0, -1}));
  EXPECT_EQ(trial.output(1, 0), rowOf(kF32, {9, 8, 7, 5, 2, 1, -kInfinity}));
}

TEST_P(BlockSparse, TheFirstAndTheRecentCountTowardK) {
  EXPECT_EQ(ask({3, 1, 1}).indices(0), (Indices{1, 5, 0}));
  EXPECT_EQ(ask({3, 2, 2}).indices(0), (Indices{1, 5, 0}));
  EXPECT_EQ(ask({2, INT32_MAX, INT32_MAX}).indices(0), (Indices{1, 0}));
  EXPECT_EQ(ask({2, -1, INT32_MIN}).indices(0), (Indices{1, 3}));
}

TEST_P(BlockSparse, ABlockThatIsBothFirstAndRecentComesOnce) {
  EXPECT_EQ(ask({.k = 4, .first = 2, .recent = 2, .length = 5}).indices(0),
            (Indices{1, 2, 0, -1}));
}

TEST_P(BlockSparse, BlocksCountFromTheWindow) {
  Trial trial = ask({.k = 3, .start = 3, .length = 3});
  EXPECT_EQ(trial.indices(0), (Indices{1, 0, -1}));
  EXPECT_EQ(trial.output(1, 0), rowOf(kF32, {7, 3, -kInfinity}));
  EXPECT_EQ(ask({.k = 2, .start = -10, .length = 12}).indices(0),
            (Indices{0, -1}));
  EXPECT_EQ(ask({2, 1, 1, INT64_MAX}).indices(0), (Indices{-1, -1}));
}

TEST_P(BlockSparse, SpecialValues) {
  Trial trial = ask(
      {5}, {-kInfinity, -kInfinity, -0.0, -1, 0, 0, kInfinity, 0, 1, -kNan});
  EXPECT_EQ(trial.indices(0), (Indices{4, 3, 1, 2, 0}));
  EXPECT_EQ(trial.output(1, 0)[2], 0U);
}

TEST_P(BlockSparse, ALongContextUnderAnyPlan) {
  constexpr ElementType kType = ElementType::BF16;
  Call call = {.program = parseProgramName("select_blocks(scores=bf16,"
                                           " block_size=64, starts=i32)"),
               .k = 16,
               .inputs = {{"starts", perRow({0, 3, 100})}},
               .scalars = {{"first", 1}, {"recent", 2}}};
  forEveryDistribution(kType, 9001,
                       [&](const Row &row) { call.rows.push_back(row); });
  for (const Plan &plan : {kSmallPlan, clusterPlan(), kNetworkPlan}) {
    call.plan = plan;
    expectAnswerWithAndWithoutBuffers(call);
  }
  call.plan.reset();
  call.k = 64;
  call.rows = {normal(kType, 131'072, random)};
  expectAnswer(call);
}

TOPK_RUN_ON(BlockSparse, nativeDevices());

} // namespace
