// The shapes and distributions of inference engines, under the planner's plans.

#include "DeviceTest.h"
#include "Planner.h"

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::test;

namespace {

class Workloads : public DeviceTest {
protected:
  /// The emulator runs only the distinct rows, under the whole batch's plan.
  void expectBatch(Shape shape, Case description) {
    description.k = shape.k;
    if (description.rows.empty())
      for (int32_t row = 0; row < std::min(shape.rows, 2); ++row)
        description.rows.push_back(
            normal(description.options.scoreType, shape.columns, random));
    if (isGpu())
      description.batch = shape.rows;
    else
      description.plan = planKernel(selectSignature(description.options), shape,
                                    device->limits());
    expectExact(description);
  }
};

TEST_P(Workloads, Sampling) {
  expectBatch({8, 248320, 16}, {});
  expectBatch({1, 151936, 50}, {});
  expectBatch({256, 151936, 1024}, {});
}

TEST_P(Workloads, SamplingInBfloat16) {
  expectBatch({64, 128256, 50}, {.options = {.scoreType = ElementType::BF16}});
}

TEST_P(Workloads, Decode) {
  expectBatch({1, 131072, 2048}, {});
  expectBatch({16, 65536, 2048}, {});
  expectBatch({64, 16384, 512}, {});
  expectBatch({128, 131072, 2048}, {});
  expectBatch({4, 1048576, 1024}, {});
}

TEST_P(Workloads, DecodeWithMixedLengths) {
  Case description;
  for (int step = 0; step < 64; step += isGpu() ? 1 : 9)
    description.limits.push_back(
        std::lround(1024 * std::pow(128, step / 63.0)));
  std::ranges::shuffle(description.limits, random);
  expectBatch({64, 131072, 2048}, description);
}

TEST_P(Workloads, CausalPrefill) {
  Case description;
  for (int64_t length = 1; length <= 4096; length += isGpu() ? 1 : 195)
    description.limits.push_back(length);
  expectBatch({4096, 4096, 1024}, description);
}

TEST_P(Workloads, Prefill) { expectBatch({1024, 32768, 512}, {}); }

TEST_P(Workloads, Routing) { expectBatch({16384, 256, 8}, {}); }

TEST_P(Workloads, EveryDistribution) {
  forEachRow(benchmarkDistributions(), kF32, 65536, [&](const Row &row) {
    expectBatch({64, 65536, 512}, {.rows = {row}});
  });
}

// Every score beats those before it, so the buffer fills while other warps
// still read its counter. A GPU needs luck to show a race; the emulator does
// not.
TEST_P(Workloads, RampOverAndOver) {
  Shape shape{1024, 9472, 512};
  Trial trial(*device, {.k = shape.k,
                        .rows = {ramp(kF32, shape.columns)},
                        .batch = isGpu() ? shape.rows : 4,
                        .optionalOutputs = false,
                        .plan = planKernel(selectSignature({}), shape,
                                           device->limits())});
  for (int run = 0; run < (isGpu() ? 1000 : 3); ++run)
    ASSERT_TRUE(isExact(trial.run(executor))) << "run " << run;
  EXPECT_EQ(std::ranges::min(trial.indices(0)), shape.columns - shape.k);
}

TOPK_RUN_ON(Workloads, allDevices());

} // namespace
