// What the compiler, the runtime and the emulator agree on about a kernel.
//
// A kernel takes its program's arguments in order, then two int32: a cap on
// the capacity of every buffer, and the number of rows. The grid is
// one-dimensional, with one block or one cluster for each `rowsPerBlock` rows.
//
// A kernel that has a workspace takes two more: a matrix of int32 with a row
// for each row, and an int32 number of slots. `WorkspaceSize` relates them.
//
// A `grid` kernel has the same number of blocks for each row, from 1 to
// kMaxGridTeam, though it may share them out otherwise. With more than one, the
// launch must be cooperative.
//
// A CPU's kernel is a function of one array, which points to each argument in
// turn. It always takes the workspace's two, and then the fields of a CpuTask.

#ifndef TOPK_SUPPORT_KERNELABI_H
#define TOPK_SUPPORT_KERNELABI_H

#include <cstdint>
#include <string>

namespace topk {

/// A matrix in device memory, passed by value. Strides count elements. Kernels
/// check every access against the extents, so an empty matrix stands for an
/// absent input or an unwanted output.
struct MatrixRef {
  void *data = nullptr;
  int64_t rowStride = 0;
  int64_t columnStride = 1;
  int32_t rows = 0;
  int32_t columns = 0;
};

/// A matrix whose rows follow one another without a gap.
constexpr MatrixRef denseMatrix(void *data, int32_t rows, int32_t columns) {
  return {data, columns, 1, rows, columns};
}

constexpr bool isEmpty(const MatrixRef &matrix) {
  return matrix.rows == 0 || matrix.columns == 0;
}

/// For the argument that caps every buffer.
inline constexpr int32_t kNoCapacityCap = INT32_MAX;

/// One row of a trace, which is a matrix of int32.
struct RowTrace {
  /// The label of the last `note` that the row passed.
  int32_t label;
  /// The size of the largest set that the row compacted.
  int32_t candidates;
  /// How many compacted sets did not fit their buffers.
  int32_t overflows;
  /// How many sweeps read the row, or a part of it, from global memory.
  int32_t reads;
};
inline constexpr int kTraceColumns = sizeof(RowTrace) / sizeof(int32_t);

/// The labels that a selection leaves in a trace that follows selections.
enum class SelectPath : int32_t {
  /// The set holds no more than k entries.
  ShortRow = 1,
  /// One pass found at least k candidates, and left few of them to rank.
  OnePass,
  /// As OnePass, but it left many, which took radix rounds.
  Refined,
  /// Too few beat the threshold, and entries equal to it made up the rest.
  Plateau,
  /// The threshold was far off, and radix rounds over the row found another.
  MissedGuess,
};

/// Every shared array is reached through a symbol named
/// `<prefix><offset>_<bytes>`. All of them stand for the start of dynamic
/// shared memory; the name tells a checker which bytes belong to the array.
inline constexpr char kSharedArrayPrefix[] = "topk_shared_";

enum class CodeFormat {
  Ptx,
  /// The optimised LLVM module from which the PTX is made, with line tables.
  Bitcode,
  /// An object file for the host's processor.
  Object,
};

/// What one thread of a CPU is to do in one call of a kernel.
struct CpuTask {
  /// One row of int32, which stands for a block's shared memory.
  MatrixRef shared;
  /// It takes the rows [firstRow, endRow) in turn.
  int32_t firstRow = 0, endRow = 0;
  /// Its number among the threads that share those rows, and their number.
  int32_t block = 0, blocks = 1;
  /// What `topk.salt` gives.
  int32_t salt = 0;
  /// `wait(team)` is the barrier of those threads.
  void (*wait)(void *team) = nullptr;
  void *team = nullptr;
};

/// The workspace that a kernel needs for each row. A *slot* holds an entry of a
/// sorted sink; a sink that has more entries than there are slots sorts slowly.
struct WorkspaceSize {
  /// Each row starts at a multiple of this many bytes.
  static constexpr int kAlignment = 128;
  /// The number of slots is a multiple of this.
  static constexpr int kSlotGroup = 32;

  int64_t bytesFor(int64_t slots) const { return bytes + slots * slotBytes; }
  bool operator==(const WorkspaceSize &) const = default;

  int32_t bytes = 0;
  int32_t slotBytes = 0;
};

/// A compiled kernel.
struct Binary {
  std::string name;
  std::string code;
  int threads = 0;
  /// The dynamic shared memory that each block needs.
  int sharedBytes = 0;
  /// Whether it expects to be launched in clusters.
  bool cluster = false;
  /// Whether it waits for the previous kernel itself, with `griddepcontrol`.
  bool dependentLaunch = false;
  /// The schedule's capacities, once lowered to fit. Bundles do not keep them.
  int capacity = 0, sortCapacity = 0;
  /// Whether blocks of a cooperative launch share its rows.
  bool grid = false;
  /// It is all zeros if the kernel takes no workspace.
  WorkspaceSize workspace;
  int rowsPerBlock = 1;
};

} // namespace topk

#endif // TOPK_SUPPORT_KERNELABI_H
