// Where a set comes from. Every set is derived, step by step, from one root: a
// window, a range or some segments.

#ifndef TOPK_DIALECT_TOPK_IR_LINEAGE_H
#define TOPK_DIALECT_TOPK_IR_LINEAGE_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/SmallVector.h"

namespace topk::ir {

/// The set that `set` is derived from, or null for a root.
mlir::Value getParentSet(mlir::Value set);

/// `set`, its parent and so on, down to the root, which comes last.
llvm::SmallVector<mlir::Value> getLineage(mlir::Value set);

/// The narrowest set in the lineages of all of `sets`, which have one root.
mlir::Value getCommonAncestor(llvm::ArrayRef<mlir::Value> sets);

/// Whether `set` is a map, a filter or a slice: a recipe that costs nothing
/// until it is consumed.
bool isView(mlir::Value set);

/// The nearest set in the lineage that is not a view. Consumers of sets with
/// the same base can share a sweep.
mlir::Value getBaseSet(mlir::Value set);

/// The nearest slice in the lineage, or null if there is none.
mlir::Value getNearestSlice(mlir::Value set);

/// Whether `set` is the result of a `compact` or a `refill`, as such, as a
/// result of `fused`, or as the argument of an `if_fits` region.
bool isCompacted(mlir::Value set);

/// Notes that a `topk.compact` runs so seldom that one block of a cluster may
/// as well read the row for it alone.
void markRare(mlir::Operation *compact);
bool isRare(mlir::Operation *op);

/// Notes that few of a shared sweep's entries reach this one of its consumers.
void markSparse(mlir::Operation *consumer);
bool isSparse(mlir::Operation *consumer);

/// Whether `op` is a consumer that must visit its set's entries. The count of a
/// compacted set is known without that.
bool needsSweep(mlir::Operation *op);

/// Whether `set` has an entry for every index that its root and its slices
/// allow.
bool isDense(mlir::Value set);

/// Whether no order of folding can change the scores of a `topk.segments`.
bool foldsInAnyOrder(mlir::Operation *segments);

/// Whether the kernel does nothing after `op`.
bool endsKernel(mlir::Operation *op);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_LINEAGE_H
