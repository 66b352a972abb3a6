// The vocabulary of a scheduled kernel: variables, arrays, steps, and what a
// warp, a block and a cluster can compute together.

#ifndef TOPK_DIALECT_SIMT_UTILS_THREADS_H
#define TOPK_DIALECT_SIMT_UTILS_THREADS_H

#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Topk/Utils/Emitter.h"

namespace topk::simt {

using ir::Emitter;
using ir::Expr;
using ir::Exprs;
using ir::Operand;

/// A mutable scalar, of which each thread has its own.
class Variable {
public:
  Variable() = default;
  explicit Variable(Expr initial);
  Variable(Emitter &e, mlir::Value variable) : e(&e), variable(variable) {}

  Expr get() const;
  void set(Expr value) const;
  mlir::Value getValue() const { return variable; }

private:
  Emitter *e = nullptr;
  mlir::Value variable;
};

/// An array in shared memory.
class Array {
public:
  Array() = default;
  Array(Emitter &e, mlir::Value array) : e(&e), array(array) {}

  static Array allocate(Emitter &e, int64_t size, mlir::Type elementType);
  static Array zeros(Emitter &e, int64_t size, mlir::Type elementType);

  /// The same array in the given block, or in this one if that is null.
  Array in(mlir::Value block) const;

  Expr operator[](Operand index) const;
  void store(Operand index, Expr value) const;
  /// Stores to an element that no other thread has claimed.
  void storeClaimed(Operand index, Expr value) const;
  /// Adds atomically, and returns the old value.
  Expr add(Operand index, Expr value) const;

  mlir::Value getValue() const { return array; }
  ArrayType getType() const { return llvm::cast<ArrayType>(array.getType()); }

private:
  Expr getIndex(Operand index) const { return index.beside(e->i32(0)); }

  Emitter *e = nullptr;
  mlir::Value array;
  mlir::Value block;
};

/// The thread that runs a step.
struct Thread {
  Expr id;

  Expr lane() const { return id & (kWarpSize - 1); }
  Expr warp() const { return id / kWarpSize; }
  /// The same, in a form that shows the assembler that the lanes agree. All of
  /// them must call it.
  Expr uniformWarp() const;
};

Expr identity(Emitter &e, ir::Combiner combiner, mlir::Type type);
Expr combine(ir::Combiner combiner, Expr a, Expr b);

/// All 32 lanes must call these together. They take integers of any width.
namespace warp {
Expr ballot(Expr predicate);
Expr read(Expr value, Expr lane);
/// The value of the lane whose number differs in the bits of `distance`.
Expr exchange(Expr value, int distance);
/// Combines each aligned group of `lanes` lanes, which is a power of two.
Expr reduce(ir::Combiner combiner, Expr value, int lanes = kWarpSize);
/// Only the first `lanes` lanes get their sums.
Expr inclusiveSum(const Thread &thread, Expr value, int lanes = kWarpSize);
} // namespace warp

/// The threads that work on a row at the emitter's insertion point: a block, or
/// a cluster of them.
class Team {
public:
  explicit Team(Emitter &e);

  ir::ScheduleAttr schedule() const { return scheduleAttr; }
  int threads() const { return scheduleAttr.getThreads(); }
  int warps() const { return threads() / kWarpSize; }
  bool isCluster() const { return cluster; }
  Expr block() const;
  Expr blocks() const;
  /// What `Array::in` takes to reach the first block.
  mlir::Value leader() const;

  void step(llvm::function_ref<void(const Thread &)> body) const;
  Exprs compute(llvm::function_ref<Exprs(const Thread &)> body) const;

  /// A step in which the block's threads share out [begin, end).
  void forEach(Operand begin, Operand end,
               llvm::function_ref<void(Expr)> body) const;

  /// Runs `body` on the first block alone.
  void onLeader(Emitter::Body body) const;

  /// Within a step: element `lane` of an array that has one for each warp.
  Expr perWarp(const Thread &thread, const Array &array,
               Operand otherwise) const;

  /// Has one warp read element 0 of each block's copy of `array`, a block to a
  /// lane, and gives all threads what `summarize` makes of that.
  Exprs
  acrossBlocks(const Array &array, Expr otherwise,
               llvm::function_ref<Exprs(const Thread &, Expr)> summarize) const;

  Expr combineBlocks(ir::Combiner combiner, const Array &array) const;

  /// Combines each of some values over the block's warps. The lanes of a warp
  /// must agree on them.
  Exprs acrossWarps(llvm::ArrayRef<ir::Combiner> combiners,
                    const Exprs &values) const;

  /// Combines one value from each thread, and gives all of them the result.
  Expr reduce(ir::Combiner combiner, const Variable &variable) const;

private:
  Emitter &e;
  ir::ScheduleAttr scheduleAttr;
  bool cluster;
};

/// A sum that is known not to wrap. In an index, that lets a constant term move
/// into the instruction's address.
Expr addWithoutWrap(Expr a, Expr b);

/// A capacity of `entries`, lowered to the launch's cap.
Expr limitCapacity(Emitter &e, int64_t entries);

/// The columns that a matrix has in `row`: none, if there is no such row.
Expr getRowWidth(Emitter &e, mlir::Value matrix, Expr row);

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_THREADS_H
