// Rows that have part of a warp or blocks of a grid, and sorts in a workspace.
// None of them changes a result.

#include "DeviceTest.h"

#include <array>

using namespace topk;
using namespace topk::test;
using enum SelectMethod;
using enum ElementType;

namespace {

struct Variant {
  const char *name;
  Plan plan;
  SelectOptions options;
  int32_t k;
};

template <const auto &Variants>
class Teams : public DeviceTest {
protected:
  Case caseOf(Row row) const {
    return {.options = variant.options,
            .k = variant.k,
            .rows = {std::move(row)},
            .plan = variant.plan};
  }

  /// On the emulator, which is slow, a variant takes only every `stride`-th
  /// distribution. Neighbouring variants take different ones.
  void expectDistributions(int32_t columns, size_t stride,
                           const std::function<void(Case &)> &adjust = {}) {
    size_t drawn = GetParam().variant;
    forEveryDistribution(type, columns, [&](const Row &row) {
      Case description = caseOf(row);
      if (adjust)
        adjust(description);
      if (isGpu())
        expectExactAtAnyCapacity(description);
      else if (drawn++ % stride == 0)
        expectExactWithAndWithoutBuffers(description);
    });
  }

  const Variant &variant = Variants[GetParam().variant];
  ElementType type = variant.options.scoreType;
};

//===----------------------------------------------------------------------===//
// Part of a warp
//===----------------------------------------------------------------------===//

constexpr Plan lanes(int threads, int rows, int capacity, SelectMethod method) {
  return {{.threads = threads,
           .loads = 2,
           .capacity = capacity,
           .sortCapacity = capacity,
           .rowsPerBlock = rows,
           .method = method}};
}

constexpr auto kLaneVariants = std::to_array<Variant>({
    {"1network", lanes(1, 64, 4, Network), {.order = Order::Value}, 3},
    {"4network",
     lanes(4, 8, 16, Network),
     {.scoreType = BF16, .ties = Ties::High, .kthScore = true},
     16},
    {"32network",
     lanes(32, 2, 32, Network),
     {.scoreType = F64, .largest = false, .order = Order::Index},
     20},
    {"4networkBesideKth",
     lanes(4, 8, 16, Network),
     {.order = Order::Value, .kthScore = true},
     11},
    {"4queue",
     lanes(4, 8, 16, Network),
     {.order = Order::Value, .stridedColumns = true},
     16},
    {"8queue",
     lanes(8, 4, 2, Network),
     {.scoreType = BF16,
      .nan = NanOrder::Low,
      .ties = Ties::High,
      .stridedColumns = true},
     2},
    {"8rank", lanes(8, 8, 64, Rank), {.order = Order::Value}, 5},
    {"16guess", lanes(16, 6, 64, Guess), {.scoreType = F16}, 9},
});

using PartsOfAWarp = Teams<kLaneVariants>;

TEST_P(PartsOfAWarp, GiveTheOraclesResult) {
  // The rows of one warp take different paths, and the last warp is not full.
  expectDistributions(300, 2, [](Case &description) {
    description.starts = {0, 1};
    description.limits = {4, 0, 9, 33, 1, 64, 299};
    description.batch = 37;
  });
}

TEST_P(PartsOfAWarp, TakeAnyK) {
  int capacity = variant.plan.schedule.capacity;
  for (int32_t k : {1, capacity, capacity + 1, 150}) {
    Case description = caseOf(normal(type, 140, random));
    description.k = k;
    description.limits = {140, 70, 3};
    expectExact(description);
  }
}

TEST_P(PartsOfAWarp, TakeARowWhoseIndicesNeedMoreThan16Bits) {
  Case description = caseOf(normal(type, 65'600, random));
  description.rows[0][65'590] =
      encodeScore(type, variant.options.largest ? 100 : -100);
  description.k = 2;
  description.limits = {65'600, 65'535};
  expectExact(description);
}

TOPK_RUN_ON(PartsOfAWarp, nativeDevices(), namesOf(kLaneVariants));

//===----------------------------------------------------------------------===//
// Grids
//===----------------------------------------------------------------------===//

constexpr auto kGridVariants = std::to_array<Variant>({
    {"guess",
     {{.threads = 64, .loads = 2, .capacity = 1024, .grid = true}, 3},
     {.windows = false},
     200},
    {"bracket",
     {{.threads = 32, .capacity = 1024, .method = Bracket, .grid = true}, 5},
     {.scoreType = F64, .largest = false, .kthScore = true, .windows = false},
     3000},
    {"sortedOnChip",
     {{.threads = 64, .capacity = 256, .sortCapacity = 256, .grid = true}, 2},
     {.scoreType = BF16,
      .ties = Ties::High,
      .order = Order::Value,
      .windows = false},
     200},
});

using Grids = Teams<kGridVariants>;

TEST_P(Grids, GiveTheOraclesResult) { expectDistributions(9001, 2); }

TEST_P(Grids, AtAnyCapacity) {
  expectExactAtAnyCapacity(caseOf(normal(type, 9001, random)));
}

TEST_P(Grids, OfAnySize) {
  // A block reads what the others publish with a lane for each, 32 at a time.
  for (int blocks : {1, 33, kMaxGridTeam}) {
    SCOPED_TRACE(blocks);
    Case description = caseOf(normal(type, 20'000, random));
    description.plan->clusterSize = blocks;
    expectExact(description);
  }
}

TEST_P(Grids, OnRowsTooShortToShare) {
  for (int32_t columns : {0, 3, variant.k, variant.k + 1})
    expectExactWithAndWithoutBuffers(caseOf(normal(type, columns, random)));
}

TEST_P(Grids, OnSeveralRowsAndMoreThanTheDeviceHoldsAtOnce) {
  for (int32_t batch : {4, device->limits().multiprocessors + 1}) {
    Case description = caseOf(normal(type, 400, random));
    description.rows.push_back(constant(type, 400, 1));
    description.k = 16;
    description.batch = batch;
    expectExact(description);
  }
}

TOPK_RUN_ON(Grids, allDevices(), namesOf(kGridVariants));

constexpr auto kRaggedVariants = std::to_array<Variant>({
    {"guess", {{.threads = 64, .capacity = 2048, .grid = true}, 4}, {}, 100},
    {"sortedBracket",
     {{.threads = 32,
       .capacity = 2048,
       .sortCapacity = 128,
       .method = Bracket,
       .grid = true,
       .longSorts = true},
      3},
     {.scoreType = F16, .order = Order::Index},
     1000},
});

/// Only windows of tens of thousands get more than one block.
using RaggedGrids = Teams<kRaggedVariants>;

TEST_P(RaggedGrids, ShareTheBlocksByLength) {
  Case description = caseOf(normal(type, 150'000, random));
  description.starts = {0, 1, 7};
  description.limits = {3, 149'000, 0, 70'000, 2000};
  expectExactWithAndWithoutBuffers(description);
}

TEST_P(RaggedGrids, LeaveBlocksIdleIfNoWindowIsLong) {
  Case description = caseOf(normal(type, 5000, random));
  description.limits = {5000, 0, 300};
  expectExact(description);
}

TEST_P(RaggedGrids, FindALongWindowAfterAWarpOfShortOnes) {
  Case description = caseOf(normal(type, 80'000, random));
  description.k = 20;
  description.limits.assign(35, 30);
  description.limits[33] = 80'000;
  description.plan->clusterSize = 2;
  expectExact(description);
}

TOPK_RUN_ON(RaggedGrids, nativeDevices(), namesOf(kRaggedVariants));

//===----------------------------------------------------------------------===//
// Long sorts
//===----------------------------------------------------------------------===//

// A list is divided into a bucket for each thread, or more. A bucket that is
// above `sortCapacity` is divided again, and then left to a sorting network.
constexpr auto kSortVariants = std::to_array<Variant>({
    {"oneLevel",
     {{.threads = 128, .sortCapacity = 256, .longSorts = true}},
     {.scoreType = BF16, .order = Order::Value},
     2000},
    {"network",
     {{.threads = 32, .sortCapacity = 2, .rowsPerBlock = 2, .longSorts = true}},
     {.scoreType = F64, .ties = Ties::High, .order = Order::Value},
     1500},
    {"cluster",
     {{.threads = 64, .sortCapacity = 32, .cluster = true, .longSorts = true},
      2},
     {.order = Order::Index},
     2000},
    {"grid",
     {{.threads = 32, .sortCapacity = 32, .grid = true, .longSorts = true}, 3},
     {.order = Order::Value, .windows = false},
     2000},
});

using LongSorts = Teams<kSortVariants>;

TEST_P(LongSorts, GiveTheOraclesOrder) { expectDistributions(4001, 4); }

TEST_P(LongSorts, TakeListsOfAnyLength) {
  int capacity = variant.plan.schedule.sortCapacity;
  for (int32_t k : {1, capacity, capacity + 1, 700}) {
    Case description = caseOf(normal(type, 600, random));
    description.k = k;
    description.batch = 3;
    expectExact(description);
  }
  expectExact(caseOf({}));
}

TOPK_RUN_ON(LongSorts, nativeDevices(), namesOf(kSortVariants));

} // namespace
