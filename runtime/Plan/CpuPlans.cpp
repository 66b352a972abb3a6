#include "CpuPlans.h"

#include "Capacities.h"
#include "Teams.h"

using namespace topk;
using enum SelectMethod;

/// A thread keeps only the pages of a buffer that it touches.
constexpr int kShortRow = 1 << 16, kCapacityForLongRows = 1 << 21;

/// The bounds are where the methods' times crossed, on normal scores with AVX2.
static SelectMethod chooseMethod(const Signature &signature,
                                 const Shape &shape) {
  auto [rows, columns, k] = shape;
  k = std::min(k, columns);
  if (signature.onlySelects &&
      ((columns <= 64 && k <= 8) || (columns <= 32 && k <= 16)))
    return Network;
  if (selectsOnlyAnySize(signature) && columns <= 32)
    return Network;
  if (columns <= 16384 && k <= 64)
    return Rank;
  if (columns <= kShortRow)
    return columns > 4096 && k <= columns / 16 ? Guess : Histogram;
  return k <= std::min(columns / 8, kCapacityForLongRows / 2) ? Guess : Bracket;
}

/// Threads share a row if whole rows could not keep them evenly busy, and if
/// each then has enough of it to repay the barriers.
static int countThreadsPerRow(const Signature &signature, const Shape &shape,
                              const DeviceLimits &limits) {
  constexpr int kRowsPerThread = 4, kColumnsPerThread = 1 << 19;
  int threads = limits.multiprocessors;
  if (shape.rows / kRowsPerThread >= threads)
    return 1;
  threads = std::clamp(shape.columns / kColumnsPerThread, 1,
                       std::min(threads, kMaxGridTeam));
  // A team copies each result once more, which takes longer than a second
  // thread saves if a large part of the row is selected.
  return threads == 2 && signature.onlySelects && shape.k > shape.columns / 4
             ? 1
             : threads;
}

Plan topk::planForCpu(const Signature &signature, const Shape &shape,
                      const DeviceLimits &limits) {
  SelectMethod method = chooseMethod(signature, shape);
  int threads = countThreadsPerRow(signature, shape, limits);
  int capacity =
      method == Guess || method == Bracket ? kCapacityForLongRows : kShortRow;
  // Fewer loads also make a network or a histogram smaller.
  int loads = method == Histogram && shape.columns <= 512 ? 2 : 4;
  if (method == Network) {
    capacity = capacityClass(countKeptByNetwork(signature, shape), 1, kNoLimit);
    loads = capacity <= 8 ? 1 : 2;
  }
  return {{.threads = 1,
           .loads = loads,
           .capacity = capacity,
           .sortCapacity = 0,
           .method = method,
           .grid = threads > 1,
           .longSorts = true,
           .cpu = true},
          threads};
}
