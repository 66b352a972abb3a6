// The buffer in which a `topk.compact` keeps its set.

#ifndef TOPK_DIALECT_TOPK_IR_BUFFERS_H
#define TOPK_DIALECT_TOPK_IR_BUFFERS_H

#include "topk/Dialect/Topk/IR/Topk.h"

namespace topk::ir {

/// It marks the buffer of a selection's candidates, with two numbers that keep
/// it from being merged with another.
inline constexpr llvm::StringLiteral kOwnerAttr = "topk.owner";

/// The entries that the buffer has room for. The kernel must have a schedule.
inline int64_t getBufferSize(CompactOp op) {
  return std::min<int64_t>(
      op->getParentOfType<KernelOp>().getScheduleAttr().getCapacity(),
      op.getExpect().value_or(INT32_MAX));
}

/// Whether the blocks of a cluster should each take a copy of the whole set.
/// That takes time in proportion to its size, and spares an exchange after each
/// later sweep. A selection's candidates are swept many times, and seldom fill
/// more than a small part of their buffer.
inline bool suitsMirroring(CompactOp op) {
  constexpr int64_t kMostEntries = 1024, kMostCandidates = 8192;
  return getBufferSize(op) <=
         (op->getDiscardableAttr(kOwnerAttr) ? kMostCandidates : kMostEntries);
}

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_BUFFERS_H
