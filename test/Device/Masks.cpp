// Copies of a row in which the k best survive.

#include "DeviceTest.h"

#include <bit>
#include <cfloat>

using namespace topk;
using namespace topk::test;

namespace {

class Masks : public DeviceTest {
protected:
  void expectMasked(ElementType type, Mask mask, const Plan &plan) {
    forEveryDistribution(type, 2500, [&](const Row &row) {
      expectExactWithAndWithoutBuffers({.options = {.scoreType = type,
                                                    .ks = Integers::I32,
                                                    .mask = mask,
                                                    .values = false},
                                        .k = 2500,
                                        .rows = {row},
                                        .ks = {-1, 0, 1, 200, 2500},
                                        .plan = plan});
    });
  }
};

TEST_P(Masks, EveryTieWithTheKthSurvives) {
  expectMasked(ElementType::BF16, Mask::Fill, kSmallPlan);
}

TEST_P(Masks, EightBitFloatsAreRoundedBack) {
  for (ElementType type : {ElementType::F8E4M3, ElementType::F8E5M2})
    expectMasked(type, Mask::Renormalize, kSmallPlan);
}

TEST_P(Masks, SurvivorsAreDividedByTheirSum) {
  expectMasked(kF32, Mask::Renormalize, clusterPlan());
}

TEST_P(Masks, SubnormalSurvivorsAreDividedToo) {
  // As bits, these are the least doubles above 0.
  expectExact({.options = {.scoreType = ElementType::F64,
                           .mask = Mask::Renormalize,
                           .values = false},
               .k = 2,
               .rows = {{126, 3, 42}},
               .plan = kSmallPlan});
}

TEST_P(Masks, ASumAtOrPastTheGreatestFloatStillDivides) {
  for (auto [type, greatest] : {std::pair<ElementType, double>{kF32, FLT_MAX},
                                {ElementType::F64, DBL_MAX}}) {
    // The sum's unit follows the width, and at this one a lone term rounds up.
    Row lone = constant(type, 3158, 0), two = lone;
    lone[0] = two[0] = two[1] = encodeScore(type, greatest);
    expectExact({.options = {.scoreType = type,
                             .mask = Mask::Renormalize,
                             .values = false},
                 .k = 2,
                 .rows = {lone, two},
                 .plan = kSmallPlan});
  }
}

TEST_P(Masks, ASumHalfwayBetweenTwoFloatsMayRoundEitherWay) {
  expectExact({.options = {.mask = Mask::Renormalize, .values = false},
               .k = 3,
               .rows = {{std::bit_cast<uint32_t>(0.5068547F),
                         std::bit_cast<uint32_t>(0.5401289F),
                         std::bit_cast<uint32_t>(0.9857683F)}},
               .plan = kSmallPlan});
}

TOPK_RUN_ON(Masks, nativeDevices());

} // namespace
