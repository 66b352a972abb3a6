// The buffer in which a `topk.compact` keeps its set.

#ifndef TOPK_DIALECT_TOPK_IR_BUFFERS_H
#define TOPK_DIALECT_TOPK_IR_BUFFERS_H

#include "topk/Dialect/Topk/IR/Topk.h"

namespace topk::ir {

/// The blocks of a cluster each take a whole copy of a set only up to this
/// size. A larger one is sooner swept in shares.
inline constexpr int64_t kMostMirroredEntries = 8192;

/// The entries that the buffer has room for. The kernel must have a schedule.
inline int64_t getBufferSize(CompactOp op) {
  return std::min<int64_t>(
      op->getParentOfType<KernelOp>().getScheduleAttr().getCapacity(),
      op.getExpect().value_or(INT32_MAX));
}

inline bool suitsMirroring(CompactOp op) {
  return getBufferSize(op) <= kMostMirroredEntries;
}

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_BUFFERS_H
