// Choosing a token's experts.

#include "DeviceTest.h"

#include <cmath>

using namespace topk;
using namespace topk::test;

namespace {

class Routing : public DeviceTest {
protected:
  /// Eight experts in four groups, of which two are kept.
  Trial route(const std::string &options, const std::vector<double> &logits,
              const std::vector<double> &bias = {}) {
    Call call = {
        .program = parseProgramName(
            "route(experts=8, groups=4, kept_groups=2, k=3" + options + ")"),
        .k = 3,
        .rows = {rowOf(kF32, logits)},
        .scalars = {{"scale", 2.0}},
        .plan = kWarpPlan};
    if (!bias.empty())
      call.inputs["bias"] = {{rowOf(kF32, bias)}};
    return expectAnswerWithAndWithoutBuffers(call);
  }

  Trial routeBiased(const std::vector<double> &logits,
                    const std::vector<double> &bias = std::vector(8, 0.0)) {
    return route(", sigmoid=yes, bias=f32, renormalize=yes", logits, bias);
  }

  static double weight(const Trial &trial, int slot) {
    return reference::decodeScore(kF32, trial.output(1, 0)[slot]);
  }
};

TEST_P(Routing, WithoutABiasAGroupIsAsGoodAsItsBest) {
  std::vector<double> logits = {2, 2, -1, 3, 0, 0, 4, -2};
  Trial trial = route("", logits);
  EXPECT_EQ(trial.indices(0), (Indices{6, 3, 2}));
  double total = 0;
  for (double logit : logits)
    total += std::exp(logit);
  EXPECT_NEAR(weight(trial, 0), 2 * std::exp(4) / total, 2e-6);
  EXPECT_NEAR(weight(trial, 2), 2 * std::exp(-1) / total, 2e-8);
}

TEST_P(Routing, WithABiasAGroupIsAsGoodAsItsTwoBest) {
  EXPECT_EQ(routeBiased({2, 2, -1, 3, 0, 0, 4, -3}).indices(0),
            (Indices{3, 0, 1}));
}

TEST_P(Routing, TheBiasChoosesButDoesNotWeigh) {
  Trial trial =
      routeBiased({0, 0, 0, 0, 0, -kInfinity, 0, 0}, {0, 0, 1, 0, 2, 3, 0, 0});
  EXPECT_EQ(trial.indices(0), (Indices{5, 4, 2}));
  EXPECT_EQ(trial.output(1, 0), rowOf(kF32, {0, 1, 1}));
}

TEST_P(Routing, TiesGoToTheLowerGroupAndExpert) {
  EXPECT_EQ(route("", std::vector(8, 1.0)).indices(0), (Indices{0, 1, 2}));
  EXPECT_EQ(route("", {0, 0, 0, 1, 0, 0, 1, 1}).indices(0), (Indices{3, 6, 7}));
}

TEST_P(Routing, NanIsTheLastChoice) {
  EXPECT_EQ(route("", {kNan, 0, kNan, kNan, 1, kNan, kNan, kNan}).indices(0),
            (Indices{4, 1, 0}));
  EXPECT_EQ(routeBiased({kNan, 9, 0, 0, 1, 1, 9, kNan}).indices(0),
            (Indices{4, 5, 2}));
  EXPECT_EQ(route("", std::vector(8, kNan)).indices(0), (Indices{0, 1, 2}));
}

TEST_P(Routing, AnExpertOfADroppedGroupIsNeverChosen) {
  EXPECT_EQ(route("", {kNan, kNan, kNan, kNan, kNan, 1, 2, kNan}).indices(0),
            (Indices{6, 5, 4}));
}

TEST_P(Routing, ScoresThatUnderflowKeepTheirShares) {
  Trial trial =
      routeBiased({-95, -95, -96, -1000, 1, 2, 1, 2}, {3, 3, 3, 3, 0, 0, 0, 0});
  EXPECT_EQ(trial.indices(0), (Indices{0, 1, 2}));
  EXPECT_NEAR(weight(trial, 0), 2 / (2 + std::exp(-1)), 4e-6);
  EXPECT_NEAR(weight(trial, 2), 2 * std::exp(-1) / (2 + std::exp(-1)), 4e-6);
}

TEST_P(Routing, ScoresThatRoundAlikeGoByTheirLogits) {
  for (double level : {-300.0, 30.0}) {
    std::vector<double> logits = {0, 1, 2, 7, 3, 4, 6, 5};
    for (double &logit : logits)
      logit += level;
    EXPECT_EQ(routeBiased(logits).indices(0), (Indices{3, 6, 7}));
    EXPECT_EQ(route(", sigmoid=yes", logits).indices(0), (Indices{3, 6, 7}));
  }
  EXPECT_EQ(route("", {0, 1, 500, 2, 3, 4, 6, 5}).indices(0),
            (Indices{2, 6, 7}));
}

TEST_P(Routing, AnyLogitsGiveFiniteWeights) {
  std::vector<std::vector<double>> rows;
  for (double odd : {kNan, kInfinity, -kInfinity, 3e38, -3e38}) {
    rows.emplace_back(8, odd);
    rows.push_back({odd, 1, odd, -odd, odd, odd, -odd, odd});
  }
  for (const char *scoring : {"", ", sigmoid=yes"})
    for (const std::vector<double> &logits : rows) {
      Trial plain = route(scoring, logits);
      Trial shares = route(scoring + std::string(", bias=f32, renormalize=yes"),
                           logits, {0, 0, 1, 1, 0, 2, 0, 0});
      for (int slot = 0; slot < 3; ++slot)
        EXPECT_TRUE(weight(plain, slot) >= 0 && weight(plain, slot) <= 2);
      EXPECT_NEAR(weight(shares, 0) + weight(shares, 1) + weight(shares, 2), 2,
                  1e-6);
    }
}

TEST_P(Routing, TheRootOfASoftplusKeepsSmallScores) {
  Trial plain =
      route(", sqrt_softplus=yes", {9, -30, 0, -40, -50, -50, -50, -50});
  EXPECT_EQ(plain.indices(0), (Indices{0, 2, 1}));
  EXPECT_NEAR(weight(plain, 0), 2 * std::sqrt(std::log1p(std::exp(9))), 2e-6);
  EXPECT_NEAR(weight(plain, 2) / (2 * std::exp(-15)), 1, 2e-6);

  Trial shares = route(", sqrt_softplus=yes, renormalize=yes",
                       {-200, -202, -300, -300, -400, -400, -400, -400});
  EXPECT_NEAR(weight(shares, 0), 2 / (1 + std::exp(-1)), 4e-6);
}

TEST_P(Routing, ABiasOnTheLogitsWeighsToo) {
  Trial trial = route(", bias=f32, bias_on_logits=yes, renormalize=yes",
                      std::vector(8, 1.0), {0, 0, 2, 2, 0, 0, 2, -1});
  EXPECT_EQ(trial.indices(0), (Indices{2, 3, 6}));
  EXPECT_NEAR(weight(trial, 2), 2.0 / 3, 1e-6);
}

TEST_P(Routing, EveryOptionAtOnce) {
  Trial trial = expectAnswerWithAndWithoutBuffers(Call{
      .program = parseProgramName(
          "route(experts=4, groups=1, kept_groups=1, k=2, shared_experts=1,"
          " soft_cap=yes, sigmoid=yes,"
          " bias=f32, bias_rows=i32, renormalize=yes, epsilon=yes, padding=u8,"
          " real_rows=i32, sources=yes, ids=i64)"),
      .k = 3,
      .rows = {rowOf(kF32, {1000, 0, -1, -2})},
      .inputs = {{"bias", {{Row(4), rowOf(kF32, {0, 0, 0, 9})}}},
                 {"bias_rows", perRow({0, 1, 0, 7, 0, 0})},
                 {"padding", perRow({0, 0, 0, 0, 1, 0})},
                 {"real_rows", {{Row{2, 3}}}}},
      .scalars = {{"scale", 2.0},
                  {"soft_cap", 1.0},
                  {"epsilon", 0.5},
                  {"shared_weight", 0.25}}});
  for (int row : {0, 3, 5})
    EXPECT_EQ(trial.indices(row), (Indices{0, 1, 4}));
  EXPECT_EQ(trial.indices(1), (Indices{3, 0, 4}));
  for (int row : {2, 4}) {
    EXPECT_EQ(trial.indices(row), (Indices{-1, -1, -1}));
    EXPECT_EQ(trial.output(1, row), Row(3));
  }
  double capped = 1 / (1 + std::exp(-1));
  EXPECT_NEAR(weight(trial, 0), 2 * capped / (capped + 0.5 + 0.5), 1e-6);
  EXPECT_EQ(weight(trial, 2), 0.25);
  EXPECT_EQ(trial.output(2, 1), (Row{1, 7, 13}));
}

TEST_P(Routing, ManyExpertsUnderAnyPlan) {
  Call call = {.program = parseProgramName(
                   "route(experts=256, groups=8, kept_groups=4, k=8,"
                   " sigmoid=yes, bias=f32, renormalize=yes)"),
               .k = 8,
               .inputs = {{"bias", {{normal(kF32, 256, random)}}}},
               .scalars = {{"scale", 2.5}}};
  forEveryDistribution(kF32, 256,
                       [&](const Row &row) { call.rows.push_back(row); });
  for (const Plan &plan : {kSmallPlan, clusterPlan(), kNetworkPlan}) {
    call.plan = plan;
    expectAnswerWithAndWithoutBuffers(call);
  }
  call.plan.reset();
  for (size_t tokens : {128, isGpu() ? 16'384 : 128}) {
    while (call.rows.size() < tokens)
      call.rows.push_back(normal(kF32, 256, random));
    expectAnswer(call);
  }
}

TEST_P(Routing, TheLargestThatTheOptionsAllow) {
  expectAnswer(Call{.program = parseProgramName(
                        "route(logits=bf16, experts=8192, groups=1024,"
                        " kept_groups=512, k=1024, bias=bf16)"),
                    .k = 1024,
                    .rows = {normal(ElementType::BF16, 8192, random)},
                    .inputs = {{"bias", {{Row(8192)}}}},
                    .scalars = {{"scale", 1.0}}});
}

TOPK_RUN_ON(Routing, nativeDevices());

} // namespace
