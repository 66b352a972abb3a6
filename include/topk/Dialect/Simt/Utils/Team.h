// The threads that work on one row. A lowering learns their number, and gets
// its memory, its barriers, its reductions and its scans, only from here.

#ifndef TOPK_DIALECT_SIMT_UTILS_TEAM_H
#define TOPK_DIALECT_SIMT_UTILS_TEAM_H

#include "topk/Dialect/Simt/Utils/Memory.h"

namespace topk::simt {

Expr identity(Emitter &e, ir::Combiner combiner, mlir::Type type);
Expr combine(ir::Combiner combiner, Expr a, Expr b);

/// The thread that runs a step.
struct Thread {
  Expr lane() const { return id & (lanes - 1); }
  Expr warp() const { return id / lanes; }

  // All lanes of a warp must call the rest together. They take integers of any
  // width, and can add or move doubles.

  /// `warp()`, in a form that shows the assembler that the lanes agree.
  Expr uniformWarp() const;
  /// One bit for each lane in which the predicate holds.
  Expr ballot(Expr predicate) const;
  Expr readLane(Expr value, Expr lane) const;
  /// The value of the lane whose number differs in the bits of `distance`.
  Expr exchange(Expr value, int distance) const;
  /// Combines the value over the warp, or over each aligned `group` of lanes,
  /// which is a power of two.
  Expr warpReduce(ir::Combiner combiner, Expr value,
                  std::optional<int> group = {}) const;
  /// The inclusive prefix sum over the warp, or over its first `count` lanes.
  Expr warpScan(Expr value, std::optional<int> count = {}) const;

  /// Its number in its block.
  Expr id;
  /// The threads in its warp.
  int lanes;
};

/// A team is some *blocks*, each with its own memory. A block is some *warps*,
/// whose *lanes* exchange values with no barrier. The warps in a block and the
/// lanes in a warp are powers of two.
///
/// If several rows share a CUDA block, these words cover one row's threads
/// alone: its "block" is one "warp" of 32 lanes or fewer, numbered from 0.
/// `convert-simt-to-nvvm` maps them to the hardware's. On a CPU, a block is one
/// thread.
class TeamSize {
public:
  explicit TeamSize(ir::ScheduleAttr schedule) : count(schedule.getThreads()) {}

  /// The threads of one block.
  int threads() const { return count; }
  int lanes() const { return std::min(count, kWarpSize); }
  int warps() const { return count / lanes(); }

private:
  int count;
};

/// How a team deals out some items, in batches of a few for each thread. The
/// lanes of a warp take neighbours.
struct Share {
  /// The first item of a thread's first batch, and that of its warp's lane 0.
  Expr firstOf(const Thread &thread) const;
  Expr firstOfWarp(const Thread &thread) const;

  /// The block's first item, and the bound on its last.
  Expr begin, end;
  /// The distance between a thread's items in one batch, between the first
  /// items of two warps, and between those of two batches.
  int64_t itemStep;
  Expr warpStep, batchStep;
};

/// The team at an emitter's insertion point: a part of a warp, a warp, a block,
/// a cluster, or some blocks of a grid.
class Team : public TeamSize {
public:
  explicit Team(Emitter &e);

  ir::ScheduleAttr schedule() const { return scheduleAttr; }
  bool isCpu() const { return scheduleAttr.getCpu(); }

  //===--------------------------------------------------------------------===//
  // Blocks
  //===--------------------------------------------------------------------===//

  /// Whether it may have several blocks.
  bool isDistributed() const { return distributed; }
  /// Whether those meet in the workspace, and not in each other's memory.
  bool isGrid() const { return distributed && scheduleAttr.getGrid(); }
  bool isCluster() const { return distributed && !isGrid(); }
  Expr block() const;
  Expr blocks() const;
  /// The block's part of [begin, end), if each takes adjacent items.
  std::pair<Expr, Expr> partOf(Expr begin, Expr end) const;
  /// Deals out [0, size), `depth` items to a batch.
  Share shareOf(Expr size, int depth) const;

  //===--------------------------------------------------------------------===//
  // Memory
  //===--------------------------------------------------------------------===//

  /// Each block gets its own array.
  Array allocate(int64_t size, mlir::Type elementType) const;
  Array zeros(int64_t size, mlir::Type elementType) const;
  Totals zeroTotals(int64_t size, mlir::Type totalType) const;
  /// What `Array::in` takes to reach the first block of a cluster.
  mlir::Value leader() const;

  /// The team gets one array in the workspace. Only a grid can have zeros
  /// there.
  Array allocateInWorkspace(int64_t size, mlir::Type elementType,
                            Memory memory = Memory::Workspace) const;
  Array zerosInWorkspace(int64_t size, mlir::Type elementType) const;

  /// A zero for all blocks to append to, `on_leader`, and its value afterwards.
  Array makeCounter() const;
  Expr readCounter(const Array &counter) const;

  //===--------------------------------------------------------------------===//
  // Steps and barriers
  //===--------------------------------------------------------------------===//

  void step(llvm::function_ref<void(const Thread &)> body) const;
  Exprs compute(llvm::function_ref<Exprs(const Thread &)> body) const;

  /// A step in which the block's threads share out [begin, end).
  void forEach(Operand begin, Operand end,
               llvm::function_ref<void(Expr)> body) const;

  /// Within a step: the same among one warp's lanes.
  void forEachInWarp(const Thread &thread, Operand begin, Operand end,
                     llvm::function_ref<void(Expr)> body) const;

  /// Runs `body` on the first block alone.
  void onLeader(Emitter::Body body) const;
  /// Has each block run `body` as a team of its own.
  void onEachBlock(Emitter::Body body) const;
  /// A step that only the first thread of the first block takes.
  void once(Emitter::Body body) const;

  /// Makes the block's warps wait for each other, to pace them. No race needs
  /// this, since `simt-insert-barriers` derives the barriers that races need.
  void barrier() const;

  //===--------------------------------------------------------------------===//
  // Reductions. Every thread gets their results.
  //===--------------------------------------------------------------------===//

  /// Combines each variable over the block's threads. They share their
  /// barriers.
  Exprs reduceInBlock(llvm::ArrayRef<ir::Combiner> combiners,
                      llvm::ArrayRef<Variable> variables) const;

  /// Within a step: element `lane` of an array that has one for each warp.
  Expr perWarp(const Thread &thread, const Array &array,
               Operand otherwise) const;

  /// Combines each of some values over the block's warps. The lanes of a warp
  /// must agree on them.
  Exprs acrossWarps(llvm::ArrayRef<ir::Combiner> combiners,
                    const Exprs &values) const;

  //===--------------------------------------------------------------------===//
  // Exchanges between blocks, in AcrossBlocks.cpp
  //===--------------------------------------------------------------------===//

  /// A value that one warp computes from what the blocks have stored.
  struct Fetch {
    mlir::Type type;
    std::function<Expr(const Thread &)> compute;
  };

  /// Stores a value on which the block's threads agree. The fetch combines
  /// those of all blocks.
  Fetch offer(ir::Combiner combiner, Expr value) const;
  /// In a cluster: the fetch reads element 0 of each block's `array`, a block
  /// to a lane, and gives what `summarize` makes of that. The other lanes get
  /// 0.
  Fetch
  fromEachBlock(const Array &array,
                std::function<Expr(const Thread &, Expr)> summarize) const;
  /// Gives every thread the values, after one barrier of the team.
  Exprs fetch(llvm::ArrayRef<Fetch> fetches) const;

  /// The sum of `count` over the earlier blocks, and over all.
  std::pair<Expr, Expr> scanBlocks(Expr count) const;
  /// The same for each of `size` counts, which `countAt` gives once in each
  /// block. `take` must store what it gets to this block's memory.
  void scanBlocks(
      int64_t size, llvm::function_ref<Expr(Expr i)> countAt,
      llvm::function_ref<void(Expr i, Expr earlier, Expr total)> take) const;
  /// In a grid: what `value` is in the first block.
  Expr fromLeader(Expr value) const;

  /// Sums the blocks' copies of the first `size` elements, one by one, which
  /// may overwrite them. The arrays must be a whole number of vectors long.
  Array sumBlocks(const Array &array, int64_t size) const;
  Totals sumBlocks(const Totals &totals, int64_t size) const;
  /// The same, but the arrays stay as they are if `areSums`.
  Array sumBlocksUnless(Expr areSums, const Array &array, int64_t size) const;
  Totals sumBlocksUnless(Expr areSums, const Totals &totals,
                         int64_t size) const;
  /// In a grid: replaces each of `counts` with its sum over the blocks. Returns
  /// for each the sum of the blocks that added theirs earlier, so that blocks
  /// get disjoint ranges. That is undefined where this block's count is 0.
  Array reserveInGrid(const Array &counts, int64_t size) const;

private:
  Team(Emitter &e, ir::ScheduleAttr schedule);

  /// An array in the workspace with each block's `value`.
  Array publish(Expr value) const;
  void sumCopies(llvm::ArrayRef<Array> halves, int64_t size,
                 llvm::function_ref<void(Expr, Expr)> add) const;

  Emitter &e;
  ir::ScheduleAttr scheduleAttr;
  bool distributed;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_TEAM_H
