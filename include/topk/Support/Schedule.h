// How a program is laid out on a device. A schedule never changes a result.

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
  /// For short rows that have a warp or less each: sorting networks in
  /// registers. It is fast for a k up to the schedule's capacity.
  Network,
};

/// For a bracket, each thread samples at least this many entries of the row.
inline constexpr int kBracketDrawsPerThread = 8;
/// A bracket reaches this many of the sample's standard deviations either way.
/// Independent draws stray further, to one side, 3 times in a million.
inline constexpr double kBracketDeviations = 4.5;
/// The deviations that a bracket rarely spans more of: it has two sides, and
/// its own size varies by two more.
inline constexpr double kBracketWidth = 2 * kBracketDeviations + 2;
/// A bound on the places in the sample that a bracket spans beyond those.
inline constexpr double kBracketExtraPlaces = 24;

/// A warp or less holds a range of constant size in registers, if that gives a
/// lane no more than this many indices.
inline constexpr int kLongestRun = 32;

/// The fewest entries that a CPU's thread takes at once. LLVM splits them over
/// as many registers as the processor needs.
inline constexpr int kSimdLanes = 16;

struct Schedule {
  /// The threads of one block that work on a row: a power of two up to 1024.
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
  /// The rows that share a block. More than one needs a warp or less for each
  /// row, and they must fill whole warps.
  int rowsPerBlock = 1;
  /// Whether the row's first `threads * loads` vectors are read once and held
  /// in registers. It suits rows that are no longer, and excludes clusters.
  bool registers = false;
  /// For tests: `estimate` gives arbitrary answers, which vary with the row.
  bool hostileEstimates = false;
  SelectMethod method = SelectMethod::Guess;
  /// Whether blocks of a cooperative launch share each row, through the
  /// workspace. Their number is chosen at launch.
  bool grid = false;
  /// Whether sinks sort in the workspace, `sortCapacity` entries at a time.
  bool longSorts = false;
  /// Whether it is for a CPU. A block is then one thread, which takes up to
  /// `loads` * kSimdLanes entries at once, and a grid is some such threads.
  bool cpu = false;

  /// Whether a launch must bring one. A CPU has its own.
  bool needsWorkspace() const { return !cpu && (grid || longSorts); }

  auto operator<=>(const Schedule &) const = default;
};

/// A schedule, with what is chosen at launch.
struct Plan {
  Schedule schedule;
  /// The blocks that share a row; above 1 only in a cluster or a grid. A launch
  /// takes fewer if the device has no room for them.
  int clusterSize = 1;

  auto operator<=>(const Plan &) const = default;
};

/// The blocks, or the clusters, that `rows` take.
constexpr int countBlocks(int rows, int rowsPerBlock) {
  return rows == 0 ? 0 : (rows - 1) / rowsPerBlock + 1;
}

} // namespace topk

#endif // TOPK_SUPPORT_SCHEDULE_H
