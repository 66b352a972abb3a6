#include "Grouping.h"

#include "Capacities.h"
#include "Teams.h"

using namespace topk;

/// The nanoseconds that one block spends on a row's stores, which take most of
/// its time. Those of the entries coalesce only if the bins are few.
static double estimateStores(const Signature &signature, int64_t entries) {
  constexpr double kPerPadding = 0.065, kMostPerEntry = 1.3;
  int64_t bins = signature.groupBins;
  int64_t slots =
      entries + std::min(entries, bins) * (signature.groupBlock - 1);
  double perEntry = std::min(0.5 + 0.01 * signature.groupBins, kMostPerEntry);
  return perEntry * static_cast<double>(entries) +
         kPerPadding * static_cast<double>(slots);
}

/// Sets the kind of the team, and its blocks.
static void chooseTeam(Plan &plan, const Signature &signature,
                       const Shape &shape, const DeviceLimits &limits,
                       Workspace workspace) {
  // The nanoseconds from which each kind repays its exchange, to which each bin
  // adds one.
  constexpr int kForCluster = 1150, kForGrid = 3500,
                kForGridOverCluster = 18000;
  constexpr int kFewBlocks = 8, kEntriesPerBlock = 1024;
  double stores =
      estimateStores(signature, shape.columns) - signature.groupBins;
  bool hasClusters = limits.maxClusterSize > 1;
  // Every block reads the counts of all, so it must have enough work of its
  // own.
  int64_t wanted = shape.columns / kEntriesPerBlock;
  if (workspace == Workspace::Yes &&
      stores > (hasClusters ? kForGridOverCluster : kForGrid)) {
    constexpr int kMostBlocks = 64, kLongRow = 1 << 20;
    plan.clusterSize = countBlocksPerRow(
        shape.columns > kLongRow
            ? kMaxGridTeam
            : capacityClass(wanted, 2 * kFewBlocks, kMostBlocks),
        shape, limits);
    plan.schedule.grid =
        plan.clusterSize > limits.maxClusterSize / 2 && plan.clusterSize > 1;
    if (plan.schedule.grid)
      return;
  }
  int most = stores > kForCluster ? limits.maxClusterSize : 1;
  if (wanted <= kFewBlocks || shape.columns / 32 < signature.groupBins)
    most = std::min(most, kFewBlocks);
  plan.clusterSize = countBlocksPerRow(most, shape, limits);
  plan.schedule.cluster = plan.clusterSize > 1;
}

Plan topk::planGrouping(const Signature &signature, const Shape &shape,
                        const DeviceLimits &limits, Workspace workspace) {
  constexpr int kWarpSize = 32, kMostCounters = 16384, kManyBins = 512;
  Plan plan{{.sortCapacity = 0}};
  chooseTeam(plan, signature, shape, limits, workspace);
  Schedule &schedule = plan.schedule;
  bool isAlone = plan.clusterSize == 1;

  // Each working warp adds to the work on every bin. One alone can take a short
  // row with no such work at all.
  int rounds =
      capacityClass(shape.columns / plan.clusterSize, kWarpSize, kNoLimit) /
      kWarpSize;
  int warps = isAlone && rounds == 1 ? 1 : std::clamp(rounds, 4, 8);
  schedule.loads = std::clamp(rounds / warps, 1, isAlone ? 4 : 2);
  if (schedule.grid) {
    warps = 16;
    schedule.loads = 2;
  }
  schedule.threads =
      schedule.grid || (!isAlone && signature.groupBins > kManyBins) ? 512
                                                                     : 256;
  // A counter takes half of what an entry of a buffer does.
  schedule.capacity = static_cast<int>(std::min<int64_t>(
      int64_t{warps / 2} * signature.groupBins, kMostCounters / 2));
  return plan;
}
