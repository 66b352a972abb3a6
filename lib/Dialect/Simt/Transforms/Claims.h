// A *claim* takes the next slot of a list, by adding one to element 0 of an
// array. That element always exists, so claims can leave their guards, and
// those that are made together can share one atomic operation.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_CLAIMS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_CLAIMS_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// The claims directly in `block`, which is `body` or lies within it.
llvm::SmallVector<AtomicAddOp> findClaims(mlir::Block &block,
                                          mlir::Region &body);

/// Takes `count` slots from the counter of `claim`, and returns the first.
Expr claimMany(AtomicAddOp claim, Expr count);

/// Runs `body` on the kept entries, with one atomic operation for each warp
/// and likely claim. All 32 lanes must reach it together.
void visitBatch(const Thread &thread, mlir::Region &body,
                llvm::ArrayRef<Viewed> entries);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_CLAIMS_H
