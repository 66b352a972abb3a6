// No hint changes a selection.

#include "DeviceTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class Hints : public DeviceTest {};

TEST_P(Hints, GoodStaleOrJunk) {
  constexpr int32_t kWidth = 6000, kWanted = 64;
  forEveryDistribution(kF32, kWidth, [&](const Row &row) {
    Case selection = {.k = kWanted, .rows = {row}, .plan = kSmallPlan};
    Indices good = expectExact(selection).indices(0), stale = good;
    Indices junk(kWanted);
    for (int32_t slot = 0; slot < kWanted; ++slot) {
      stale[slot] += slot % 4 == 0;
      junk[slot] = static_cast<int64_t>(random());
    }
    selection.options.hint = Integers::I64;
    selection.hints = {good, stale, junk, Indices(kWanted, good.front()),
                       Indices(kWanted, -1)};
    expectExactWithAndWithoutBuffers(selection);
    selection.hints = {{}};
    expectExact(selection);
  });
}

TOPK_RUN_ON(Hints, nativeDevices());

} // namespace
