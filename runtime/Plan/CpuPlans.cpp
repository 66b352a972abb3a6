#include "CpuPlans.h"

#include "Capacities.h"
#include <cstdlib>

using namespace topk;
using enum SelectMethod;

static SelectMethod chooseMethod(const Signature &signature,
                                 const Shape &shape) {
  if (getenv("M")) return SelectMethod(atoi(getenv("M")));
  constexpr int32_t kMostForNetwork = 16, kMostRanked = 128,
                    kMostForRank = 8192, kMostKForRank = 64,
                    kMostForHistogram = 16384;
  if (signature.onlySelects && shape.columns <= kMostForNetwork)
    return Network;
  if (shape.columns <= kMostRanked ||
      (shape.columns <= kMostForRank && shape.k <= kMostKForRank))
    return Rank;
  if (shape.k <= shape.columns / 16)
    return Guess;
  return shape.columns <= kMostForHistogram ? Histogram : Bracket;
}

/// Threads share a row if whole rows could not keep them evenly busy, and if
/// each then has enough of it to repay the barriers.
static int countThreadsPerRow(const Signature &signature, const Shape &shape,
                              const DeviceLimits &limits) {
  constexpr int kRowsPerThread = 4, kColumnsPerThread = 1 << 19;
  int threads = limits.multiprocessors;
  if (shape.rows / kRowsPerThread >= threads)
    return 1;
  return std::clamp(shape.columns / kColumnsPerThread, 1,
                    std::min(threads, kMaxGridTeam));
}

Plan topk::planForCpu(const Signature &signature, const Shape &shape,
                      const DeviceLimits &limits) {
  constexpr int kForShortRows = 16384, kForLongRows = 1 << 21;
  SelectMethod method = chooseMethod(signature, shape);
  int threads = countThreadsPerRow(signature, shape, limits);
  int capacity = method == Guess || method == Bracket ? kForLongRows
                                                      : kForShortRows;
  if (method == Network)
    capacity = capacityClass(std::min(shape.k, shape.columns), 1, kNoLimit);
  return {{.threads = 1,
           .loads = getenv("L") ? atoi(getenv("L")) : 4,
           .capacity = capacity,
           .sortCapacity = 0,
           .method = method,
           .grid = threads > 1,
           .longSorts = true,
           .cpu = true},
          threads};
}
