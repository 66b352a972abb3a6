#include "Planner.h"

#include <algorithm>
#include <bit>

using namespace topk;

/// What a kernel needs beside its two large buffers: histograms, the buffers
/// for boundary bins, and counters.
constexpr int kSmallBufferBytes = 32 * 1024;

/// A block's share of a row must be worth the cluster's barriers.
constexpr int64_t kMinBytesPerBlock = int64_t{32} * 1024;

static int chooseClusterSize(const Shape &shape, int64_t rowBytes,
                             const DeviceLimits &limits) {
  // Below this, one block streams the row in less time than a merge takes.
  if (rowBytes < 8 * kMinBytesPerBlock)
    return 1;
  int64_t spare = limits.multiprocessors / std::max(shape.rows, 1);
  // A cluster must sit in one group of multiprocessors, so large ones cannot
  // fill the device.
  if (spare > 2)
    spare = std::max<int64_t>(2, spare * 7 / 8);
  int64_t size = std::min(
      {spare, rowBytes / kMinBytesPerBlock, int64_t{limits.maxClusterSize}});
  return static_cast<int>(std::bit_floor<uint64_t>(std::max<int64_t>(size, 1)));
}

/// The candidates that a guess from `threads` samples rarely exceeds. Few
/// samples lie above the guess when k is small, hence the second term.
static int64_t likelyCandidates(const Shape &shape, int threads) {
  return std::min<int64_t>(shape.columns,
                           int64_t{3} * shape.k +
                               int64_t{20} * shape.columns / threads);
}

/// Rounds up to a power of two, so that few kernels serve all shapes.
static int capacityClass(int64_t entries, int least, int most) {
  auto rounded = std::bit_ceil<uint64_t>(std::max<int64_t>(entries, least));
  return static_cast<int>(std::min<uint64_t>(rounded, std::max(most, 0)));
}

Plan topk::planSelect(const SelectOptions &options, const Shape &shape,
                      const DeviceLimits &limits) {
  int scoreBytes = byteSize(options.scoreType);
  int64_t rowBytes = int64_t{shape.columns} * scoreBytes;

  Plan plan;
  plan.clusterSize = chooseClusterSize(shape, rowBytes, limits);
  Schedule &schedule = plan.schedule;
  schedule.cluster = plan.clusterSize > 1;
  if (rowBytes <= 16 * 1024) {
    schedule.threads = 256;
    schedule.residentBlocks = 4;
  } else if (shape.rows > limits.multiprocessors && rowBytes <= 256 * 1024) {
    schedule.threads = 512;
    schedule.residentBlocks = 2;
  } else {
    schedule.threads = 1024;
  }

  int entries = (limits.target.sharedBytes - kSmallBufferBytes) /
                (scoreBytes + static_cast<int>(sizeof(int32_t)));
  schedule.sortCapacity = options.order == Order::Any
                              ? 0
                              : capacityClass(shape.k, 2048, entries / 3);
  schedule.capacity = capacityClass(likelyCandidates(shape, schedule.threads),
                                    4096, entries - schedule.sortCapacity);
  return plan;
}
