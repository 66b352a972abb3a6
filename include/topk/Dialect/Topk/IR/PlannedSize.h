// Whether the planner can know how many entries a selection takes.

#ifndef TOPK_DIALECT_TOPK_IR_PLANNEDSIZE_H
#define TOPK_DIALECT_TOPK_IR_PLANNEDSIZE_H

#include "mlir/IR/Operation.h"

namespace topk::ir {

/// The most entries that a `best`, a `ranking` or a `kth` can take, if the
/// program fixes that.
std::optional<int32_t> getFixedSize(mlir::Operation *selection);

/// Whether it has a fixed size, or the program has an extent named "k", which
/// is then taken to bound it. No result depends on the answer.
bool hasPlannedSize(mlir::Operation *selection);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_PLANNEDSIZE_H
