// The two halves of a `simt.append`: the atomic reservation of its slot, and
// the filling of that slot. A loop over a batch of entries reserves all of
// their slots at once, and then fills each.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_APPENDS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_APPENDS_H

#include "topk/Dialect/Simt/Utils/Memory.h"

#include "mlir/IR/IRMapping.h"

namespace topk::simt {

/// The appends directly in `block`, which run whenever it does.
inline llvm::SmallVector<AppendOp> getAppends(mlir::Block &block) {
  return llvm::to_vector(block.getOps<AppendOp>());
}

/// Takes `count` slots from the append's counter, and returns the first.
Expr reserveSlots(AppendOp append, Expr count);

/// Emits the append's region, for the slot that `mapping` gives. With
/// `mayBeFull`, it first tests the slot against the capacity.
void fillSlot(Emitter &e, AppendOp append, mlir::IRMapping &mapping,
              bool mayBeFull = true);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_APPENDS_H
