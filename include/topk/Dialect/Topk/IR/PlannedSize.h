// Whether the planner can know how many entries a selection takes, and how
// many a program has.

#ifndef TOPK_DIALECT_TOPK_IR_PLANNEDSIZE_H
#define TOPK_DIALECT_TOPK_IR_PLANNEDSIZE_H

#include "topk/Dialect/Topk/IR/Topk.h"

namespace topk::ir {

/// The most entries that a `best`, a `ranking` or a `kth` can take, if the
/// program fixes that.
std::optional<int32_t> getFixedSize(mlir::Operation *selection);

/// Whether it has a fixed size, or the program has an extent named "k", which
/// is then taken to bound it. No result depends on the answer.
bool hasPlannedSize(mlir::Operation *selection);

/// The entries that a load has in every launch that the runtime accepts, if it
/// takes all of the kernel's own row of a first matrix with a declared width,
/// and nothing else touches that matrix but to read it.
std::optional<int32_t> getFixedWidth(LoadOp load);

/// What `Signature::fixedEntries` says.
int32_t countFixedEntries(KernelOp kernel);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_PLANNEDSIZE_H
