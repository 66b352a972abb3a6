// How a program is laid out on the GPU. A schedule never changes a result.

#ifndef TOPK_SUPPORT_SCHEDULE_H
#define TOPK_SUPPORT_SCHEDULE_H

#include <compare>

namespace topk {

/// How the compiler finds the best entries of a row. docs/architecture.md
/// describes each.
enum class SelectMethod {
  /// For long rows: keeps the entries that beat an estimated threshold.
  Guess,
  /// For rows of a few thousand: one histogram of the whole row.
  Histogram,
  /// For short rows and a small k: a threshold so close that the entries that
  /// reach it can be ranked directly.
  Rank,
  /// For a k that is a large part of a long row: keeps only the entries between
  /// two thresholds.
  Bracket,
  /// Radix rounds alone, which are slow, but need the least shared memory.
  Radix,
};

/// For a bracket, each thread samples this many entries of the row.
inline constexpr int kBracketDrawsPerThread = 8;
/// A bracket reaches this many of the sample's standard deviations either way.
/// Independent draws stray further, to one side, 3 times in a million.
inline constexpr double kBracketDeviations = 4.5;

struct Schedule {
  /// The threads of one block that work on a row: a power of two from 32 to
  /// 1024.
  int threads = 512;
  /// The 16-byte loads that a thread keeps in flight: 1, 2 or 4.
  int loads = 4;
  /// The most entries that a `compact` keeps on the chip.
  int capacity = 2048;
  /// The most entries that a sink sorts on the chip.
  int sortCapacity = 1024;
  /// The blocks that a multiprocessor should hold at once. It caps registers.
  int residentBlocks = 1;
  /// Whether a cluster shares each row. Its size is chosen at launch.
  bool cluster = false;
  /// The rows that share a block. More than one needs a warp for each row.
  int rowsPerBlock = 1;
  /// Whether the row's first `threads * loads` vectors are read once and held
  /// in registers. It suits rows that are no longer, and excludes clusters.
  bool registers = false;
  /// For tests: `estimate` gives arbitrary answers, which vary with the row.
  bool hostileEstimates = false;
  SelectMethod method = SelectMethod::Guess;

  auto operator<=>(const Schedule &) const = default;
};

/// A schedule, with what is chosen at launch.
struct Plan {
  Schedule schedule;
  /// The blocks that share a row; above 1 only if `schedule.cluster`.
  int clusterSize = 1;

  auto operator<=>(const Plan &) const = default;
};

/// The blocks, or the clusters, that `rows` take.
constexpr int countBlocks(int rows, int rowsPerBlock) {
  return rows == 0 ? 0 : (rows - 1) / rowsPerBlock + 1;
}

} // namespace topk

#endif // TOPK_SUPPORT_SCHEDULE_H
