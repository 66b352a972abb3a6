// The simt dialect: a kernel once it has been scheduled.

#ifndef TOPK_DIALECT_SIMT_IR_SIMT_H
#define TOPK_DIALECT_SIMT_IR_SIMT_H

#include "topk/Dialect/Topk/IR/Topk.h"

namespace topk {
struct WorkspaceSize;
} // namespace topk

namespace topk::simt {

/// The hardware's. A lowering asks its `Team` for the lanes that it has.
inline constexpr int kWarpSize = 32;
inline constexpr int kVectorBytes = 16;

/// How an op touches an array or a matrix.
struct Access {
  /// Two accesses to one memory commute if they have the same kind, and it is
  /// not Write.
  enum class Kind { Read, Write, Atomic, Exclusive };

  mlir::Value memory;
  Kind kind;
  /// Whether it names a block, and so may reach another's shared memory.
  bool remote = false;

  bool operator==(const Access &) const = default;
};

/// The schedule of the kernel that is, or holds, `op`. It may be null.
ir::ScheduleAttr getSchedule(mlir::Operation *op);

/// The elements in one load of a matrix. That is one if it has a column stride,
/// or if a row has too few threads to be worth aligning their loads.
int getVectorWidth(ir::ScheduleAttr schedule, ir::MatrixType matrix);

/// The vectors that a thread loads from a matrix at once: as many as the
/// schedule says, but no more than 32 elements, so that a word can mark each.
/// If a vector is a single element, it loads four times the schedule's number.
int getLoadsPerBatch(ir::ScheduleAttr schedule, ir::MatrixType matrix);

/// Reports an error if `kernel` lacks a schedule, or a GPU's lacks a target.
llvm::LogicalResult requireSchedule(ir::KernelOp kernel);

/// Whether `convert-topk-to-simt` leaves `op` as it is.
bool isLegalInSimt(mlir::Operation *op);

/// Reports an error unless `kernel` is scheduled and converted to this dialect.
llvm::LogicalResult requireConverted(ir::KernelOp kernel);

/// Reports an error if `kernel` has an op whose accesses are not explicit yet.
llvm::LogicalResult requireExpanded(ir::KernelOp kernel);

/// Reports an error unless `kernel` is scheduled and its arrays have offsets.
llvm::LogicalResult requireAllocated(ir::KernelOp kernel);

/// Reports an error if `kernel` still has an op that `pass` removes.
template <typename... OpTs>
llvm::LogicalResult requireAbsent(ir::KernelOp kernel, llvm::StringRef pass) {
  auto check = [&](mlir::Operation *op) -> mlir::WalkResult {
    if (llvm::isa<OpTs...>(op))
      return op->emitOpError("must be lowered first; run '") << pass << "'";
    return mlir::WalkResult::advance();
  };
  return llvm::failure(kernel.walk(check).wasInterrupted());
}

/// What the kernel's arrays that have offsets take of each row's workspace.
WorkspaceSize getWorkspaceSize(ir::KernelOp kernel);

/// The most shared memory that a block of the scheduled kernel may take.
int getSharedLimit(ir::KernelOp kernel);

/// How many of the schedule's resident blocks have room on a multiprocessor, if
/// each takes so much shared memory. It may be 0.
int countResidentBlocks(ir::KernelOp kernel, int64_t sharedBytes);

/// Whether several blocks may run `block` as one team.
bool isDistributed(mlir::Block *block);

/// Whether `block` probably runs whenever its parent does: it is a leader's or
/// each block's, or the arm of an `scf.if` that is marked as likely.
bool isLikely(mlir::Block *block);

/// The outermost block from which a row nearly always goes on to `block`.
mlir::Block *getLikelyScope(mlir::Block *block);

/// Whether the likely path through the kernel runs `block`, outside any loop.
bool isHot(mlir::Block *block);

/// Whether `op`, or one inside it, reads or writes a matrix or the workspace.
bool touchesGlobalMemory(mlir::Operation *op);

/// Whether threads may diverge inside `op`.
bool isStep(mlir::Operation *op);

llvm::LogicalResult verifyCollective(mlir::Operation *op);

/// Marks an op that all threads of a block reach together.
template <typename OpT>
class Collective : public mlir::OpTrait::TraitBase<OpT, Collective> {
public:
  static llvm::LogicalResult verifyTrait(mlir::Operation *op) {
    return verifyCollective(op);
  }
};

} // namespace topk::simt

#include "topk/Dialect/Simt/IR/SimtDialect.h.inc"
#include "topk/Dialect/Simt/IR/SimtEnums.h.inc"
#include "topk/Dialect/Simt/IR/SimtInterfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "topk/Dialect/Simt/IR/SimtTypes.h.inc"
#define GET_OP_CLASSES
#include "topk/Dialect/Simt/IR/SimtOps.h.inc"

#endif // TOPK_DIALECT_SIMT_IR_SIMT_H
