#include "Grouping.h"

#include "Capacities.h"
#include "Teams.h"

#include <tuple>

using namespace topk;

/// The nanoseconds that one block spends on a row's stores, which take most of
/// its time. Those of the entries coalesce only if the bins are few.
static double estimateStores(const Signature &signature, int64_t entries) {
  constexpr double kPerSlot = 0.065;
  double perEntry = std::min(0.5 + 0.01 * signature.groupBins, 1.3);
  int64_t slots = entries + std::min<int64_t>(entries, signature.groupBins) *
                                (signature.groupBlock - 1);
  return perEntry * static_cast<double>(entries) +
         kPerSlot * static_cast<double>(slots);
}

namespace {
struct GroupingTeam {
  int blocks;
  bool isGrid = false;
};
} // namespace

static GroupingTeam chooseTeam(const Signature &signature, const Shape &shape,
                               const DeviceLimits &limits,
                               Workspace workspace) {
  // Blocks that share a row pay about a nanosecond for each bin, and a fixed
  // time for their kind of barrier. These are the gains that repay that.
  constexpr int kForCluster = 1150, kForGrid = 3500,
                kForGridOverCluster = 18000;
  double gain = estimateStores(signature, shape.columns) - signature.groupBins;

  // Every block reads the counts of all, so more blocks need a longer row.
  constexpr int kFewBlocks = 8, kManyBlocks = 64, kPerBlock = 1024,
                kPerBin = 32, kLongRow = 1 << 20;
  bool isShort = shape.columns <= kFewBlocks * kPerBlock ||
                 shape.columns / kPerBin < signature.groupBins;
  int inCluster = countBlocksPerRow(
      std::min(limits.maxClusterSize, isShort ? kFewBlocks : kMaxClusterSize),
      shape, limits);
  int inGrid = countBlocksPerRow(
      shape.columns > kLongRow ? kMaxGridTeam
                               : capacityClass(shape.columns / kPerBlock,
                                               2 * kFewBlocks, kManyBlocks),
      shape, limits);

  if (workspace == Workspace::Yes && inGrid > inCluster &&
      gain > (inCluster > 1 ? kForGridOverCluster : kForGrid))
    return {inGrid, /*isGrid=*/true};
  return {gain > kForCluster ? inCluster : 1};
}

Plan topk::planGrouping(const Signature &signature, const Shape &shape,
                        const DeviceLimits &limits, Workspace workspace) {
  constexpr int kWarpSize = 32, kManyBins = 512, kMostCounters = 16384;
  auto [blocks, isGrid] = chooseTeam(signature, shape, limits, workspace);
  // Each working warp adds to the work on every bin. One alone can take a short
  // row with no such work at all.
  int rounds =
      capacityClass(shape.columns / blocks, kWarpSize, kNoLimit) / kWarpSize;
  int warps = blocks == 1 && rounds == 1 ? 1 : std::clamp(rounds, 4, 8);
  int loads = std::clamp(rounds / warps, 1, blocks == 1 ? 4 : 2);
  int threads = blocks > 1 && signature.groupBins > kManyBins ? 512 : 256;
  if (isGrid)
    std::tie(threads, warps, loads) = std::tuple(512, 16, 2);
  // An entry of a buffer has room for two counters.
  int64_t capacity = int64_t{warps / 2} * signature.groupBins;
  return {{.threads = threads,
           .loads = loads,
           .capacity =
               static_cast<int>(std::min<int64_t>(capacity, kMostCounters / 2)),
           .sortCapacity = 0,
           .cluster = blocks > 1 && !isGrid,
           .grid = isGrid},
          blocks};
}
