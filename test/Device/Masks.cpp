// Copies of a row in which the k best survive.

#include "DeviceTest.h"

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
                                        .ks = {0, 1, 200, 2500},
                                        .plan = plan});
    });
  }
};

TEST_P(Masks, EveryTieWithTheKthSurvives) {
  expectMasked(ElementType::BF16, Mask::Fill, kSmallPlan);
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

TOPK_RUN_ON(Masks, nativeDevices());

} // namespace
