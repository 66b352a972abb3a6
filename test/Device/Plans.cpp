// No schedule, cluster size or device limit changes a result.

#include "DeviceTest.h"

#include <array>

using namespace topk;
using namespace topk::test;

namespace {

struct Variant {
  const char *name;
  Schedule schedule;
  SelectOptions options;
};

constexpr auto kBlockVariants = std::to_array<Variant>({
    {"32threads",
     {.threads = 32, .loads = 4, .capacity = 512, .sortCapacity = 64},
     {.order = Order::Value}},
    {"64threads", {.threads = 64, .loads = 1, .capacity = 333}, {}},
    {"noBuffers",
     {.threads = 128, .loads = 1, .capacity = 0, .sortCapacity = 0},
     {.order = Order::Index}},
    {"256threads",
     {.threads = 256, .loads = 2, .residentBlocks = 4},
     {.scoreType = ElementType::BF16, .ties = Ties::High}},
    {"512threads",
     {.threads = 512, .loads = 4, .residentBlocks = 2},
     {.scoreType = ElementType::F64}},
    {"bracket", {.threads = 128, .method = SelectMethod::Bracket}, {}},
    {"sortedBracket",
     {.threads = 64, .method = SelectMethod::Bracket},
     {.scoreType = ElementType::I32, .order = Order::Value}},
    {"countedBracket",
     {.threads = 64, .method = SelectMethod::Bracket},
     {.largest = false, .kthScore = true}},
    {"radix", {.threads = 64, .method = SelectMethod::Radix}, {}},
    {"1024threads",
     {.threads = 1024, .loads = 1},
     {.order = Order::Value, .kthScore = true}},
});

class Blocks : public DeviceTest {};

TEST_P(Blocks, GiveTheOraclesResult) {
  const Variant &variant = kBlockVariants[GetParam().variant];
  forEveryDistribution(variant.options.scoreType, 9001, [&](const Row &row) {
    expectExactWithAndWithoutBuffers({.options = variant.options,
                                      .k = 300,
                                      .rows = {row},
                                      .starts = {3},
                                      .plan = Plan{variant.schedule}});
  });
}

TOPK_RUN_ON(Blocks, allDevices(), namesOf(kBlockVariants));

struct ShortVariant {
  const char *name;
  Plan plan;
  SelectOptions options;
  int32_t k;
};

constexpr Schedule kWarp{.threads = 32,
                         .loads = 2,
                         .capacity = 64,
                         .sortCapacity = 64,
                         .rowsPerBlock = 3,
                         .registers = true};
constexpr Schedule kRegisters{.threads = 64,
                              .loads = 4,
                              .capacity = 128,
                              .sortCapacity = 256,
                              .registers = true};

constexpr Plan withMethod(Schedule schedule, SelectMethod method) {
  schedule.method = method;
  return {schedule};
}

constexpr auto kShortVariants = std::to_array<ShortVariant>({
    {"warpRank",
     withMethod(kWarp, SelectMethod::Rank),
     {.order = Order::Value},
     8},
    {"warpGuess",
     withMethod(kWarp, SelectMethod::Guess),
     {.scoreType = ElementType::F16},
     5},
    {"registersRank",
     withMethod(kRegisters, SelectMethod::Rank),
     {.scoreType = ElementType::BF16, .ties = Ties::High, .kthScore = true},
     30},
    {"registersHistogram",
     withMethod(kRegisters, SelectMethod::Histogram),
     {.order = Order::Index},
     200},
    {"warpSort",
     {{.threads = 32,
       .capacity = 256,
       .sortCapacity = 256,
       .rowsPerBlock = 2,
       .registers = true,
       .method = SelectMethod::Histogram}},
     {.order = Order::Value},
     250},
    {"hostileEstimates",
     {{.threads = 64, .capacity = 512, .hostileEstimates = true}},
     {},
     100},
});

class ShortRows : public DeviceTest {};

TEST_P(ShortRows, GiveTheOraclesResultEvenIfTheyAreLong) {
  const ShortVariant &variant = kShortVariants[GetParam().variant];
  forEveryDistribution(variant.options.scoreType, 2500, [&](const Row &row) {
    // Seven rows leave the last block two short.
    expectExactWithAndWithoutBuffers(
        {.options = variant.options,
         .k = variant.k,
         .rows = {row},
         .starts = {0, 1},
         .limits = {256, 0, 9, 255, 301, 1024, 2499},
         .plan = variant.plan});
  });
}

TOPK_RUN_ON(ShortRows, allDevices(), namesOf(kShortVariants));

constexpr auto kClusterVariants = std::to_array<Variant>({
    {"f32", {.threads = 64, .loads = 2, .capacity = 1024, .cluster = true}, {}},
    {"bf16",
     {.threads = 128, .capacity = 1024, .sortCapacity = 128, .cluster = true},
     {.scoreType = ElementType::BF16,
      .ties = Ties::High,
      .order = Order::Value,
      .kthScore = true}},
    {"bracket",
     {.threads = 64, .cluster = true, .method = SelectMethod::Bracket},
     {}},
    {"f64",
     {.threads = 32, .loads = 1, .capacity = 1024, .cluster = true},
     {.scoreType = ElementType::F64, .largest = false, .order = Order::Index}},
});

class Clusters : public DeviceTest {
protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (device && device->limits().maxClusterSize < 8)
      GTEST_SKIP() << device->name() << " has no clusters of 8";
  }

  Case caseOf(const Row &row, int32_t k, int size) const {
    return {.options = variant.options,
            .k = k,
            .rows = {variant.options.largest ? row : negated(type, row)},
            .plan = Plan{variant.schedule, size}};
  }

  /// A cluster is slow to emulate, so there a test takes only its
  /// third of the rows. Every row still meets every size and every variant.
  void expectDistributions(int size, size_t turn) {
    size_t drawn = turn + GetParam().variant;
    forEveryDistribution(type, 9001, [&](const Row &row) {
      Case description = caseOf(row, 200, size);
      description.starts = {5};
      if (isGpu())
        expectExactAtAnyCapacity(description);
      else if (drawn++ % 3 == 0)
        expectExactWithAndWithoutBuffers(description);
    });
  }

  const Variant &variant = kClusterVariants[GetParam().variant];
  ElementType type = variant.options.scoreType;
};

TEST_P(Clusters, OfTwo) { expectDistributions(2, 0); }
TEST_P(Clusters, OfThree) { expectDistributions(3, 1); }
TEST_P(Clusters, OfEight) { expectDistributions(8, 2); }

TEST_P(Clusters, OfTheLargestSize) {
  expectExactWithAndWithoutBuffers(
      caseOf(normal(type, 9001, random), 200, device->limits().maxClusterSize));
}

TEST_P(Clusters, AtAnyCapacity) {
  expectExactAtAnyCapacity(caseOf(normal(type, 9001, random), 200, 3));
}

TEST_P(Clusters, WithWindowsTooShortToShare) {
  for (int size : {1, 2, 3, 8}) {
    SCOPED_TRACE(size);
    Case description = caseOf(normal(type, 3000, random), 4, size);
    description.starts = {1};
    description.limits = {0, 3, 4, 5, 9, 100, 2999};
    expectExactWithAndWithoutBuffers(description);
  }
}

TEST_P(Clusters, MoreThanTheDeviceHoldsAtOnce) {
  Case description = caseOf(normal(type, 2000, random), 16, 8);
  description.limits = {2000, 3, 1500};
  // A multiprocessor holds at most 32 blocks.
  description.batch = isGpu() ? 32 * device->limits().multiprocessors : 20;
  expectExact(description);
}

TOPK_RUN_ON(Clusters, nativeDevices(), namesOf(kClusterVariants));

class SmallDevices : public DeviceTest {};

TEST_P(SmallDevices, GetPlansThatFit) {
  Case description{.options = {.order = Order::Value},
                   .k = 2048,
                   .rows = {normal(kF32, 131072, random)}};
  for (int clusterSize : {1, 8}) {
    SCOPED_TRACE(clusterSize);
    std::unique_ptr<Device> small =
        openDevice(DeviceLimits{{121, 101376}, 48, clusterSize});
    auto own = std::make_shared<Executor>(*small);
    EXPECT_TRUE(isExact(Trial(*small, description).run(own)));
  }
}

TOPK_RUN_ON(SmallDevices, nativeDevices());

} // namespace
