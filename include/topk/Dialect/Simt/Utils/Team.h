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
/// whose *lanes* exchange values with no barrier. These sizes are powers of
/// two.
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

/// The team at an emitter's insertion point: one warp, one block or a cluster.
class Team : public TeamSize {
public:
  explicit Team(Emitter &e);

  ir::ScheduleAttr schedule() const { return scheduleAttr; }

  //===--------------------------------------------------------------------===//
  // Blocks
  //===--------------------------------------------------------------------===//

  /// Whether it may have several blocks.
  bool isDistributed() const { return cluster; }
  Expr block() const;
  Expr blocks() const;
  /// This block's part of [0, size), as its begin and its end.
  std::pair<Expr, Expr> shareOf(Expr size) const;

  //===--------------------------------------------------------------------===//
  // Memory
  //===--------------------------------------------------------------------===//

  /// Each block gets its own array.
  Array allocate(int64_t size, mlir::Type elementType) const;
  Array zeros(int64_t size, mlir::Type elementType) const;
  Totals zeroTotals(int64_t size, mlir::Type totalType) const;
  /// What `Array::in` takes to reach the first block.
  mlir::Value leader() const;

  //===--------------------------------------------------------------------===//
  // Steps and barriers
  //===--------------------------------------------------------------------===//

  void step(llvm::function_ref<void(const Thread &)> body) const;
  Exprs compute(llvm::function_ref<Exprs(const Thread &)> body) const;

  /// A step in which the block's threads share out [begin, end).
  void forEach(Operand begin, Operand end,
               llvm::function_ref<void(Expr)> body) const;

  /// Runs `body` on the first block alone.
  void onLeader(Emitter::Body body) const;
  /// A step that only the first thread of the first block takes.
  void once(Emitter::Body body) const;

  /// Makes the block's warps wait for each other, to pace them. No race needs
  /// this, since `simt-insert-barriers` derives the barriers that races need.
  void barrier() const;

  //===--------------------------------------------------------------------===//
  // Reductions. Every thread gets their results.
  //===--------------------------------------------------------------------===//

  /// Combines each variable over the threads. They share their barriers.
  Exprs reduce(llvm::ArrayRef<ir::Combiner> combiners,
               llvm::ArrayRef<Variable> variables) const;

  /// Within a step: element `lane` of an array that has one for each warp.
  Expr perWarp(const Thread &thread, const Array &array,
               Operand otherwise) const;

  /// Combines each of some values over the block's warps. The lanes of a warp
  /// must agree on them.
  Exprs acrossWarps(llvm::ArrayRef<ir::Combiner> combiners,
                    const Exprs &values) const;

  /// For each of `arrays`, has one warp read element 0 of each block's copy, a
  /// block to a lane, and gives what `summarize` makes of that. Lanes without a
  /// block get the array's element of `otherwise`.
  Exprs acrossBlocks(
      llvm::ArrayRef<Array> arrays, const Exprs &otherwise,
      llvm::function_ref<Expr(const Thread &, size_t, Expr)> summarize) const;

  /// For each of `arrays`, combines element 0 of each block's copy.
  Exprs combineBlocks(llvm::ArrayRef<ir::Combiner> combiners,
                      llvm::ArrayRef<Array> arrays) const;

  /// Sums the blocks' copies of the first `size` elements, one by one. The
  /// arrays must be a whole number of vectors long.
  Array sumBlocks(const Array &array, int64_t size) const;
  Totals sumBlocks(const Totals &totals, int64_t size) const;

private:
  Team(Emitter &e, ir::ScheduleAttr schedule);

  void forEachCopy(llvm::ArrayRef<Array> arrays, int64_t size,
                   llvm::function_ref<void(Expr, const Exprs &)> add) const;

  Emitter &e;
  ir::ScheduleAttr scheduleAttr;
  bool cluster;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_TEAM_H
