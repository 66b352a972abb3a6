// Runs a sweep's body on several entries at once.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// An entry, as the arguments of a region, and whether to run the region on it.
struct Visit {
  Expr kept;
  Exprs arguments;
};

/// The ops, but for constants, that each copy of `body` adds.
int countOps(mlir::Region &body);

/// Runs `body` on the kept entries. Each append that is not in a rare branch
/// takes one atomic operation for the whole warp, whose lanes must all be here.
/// Returns for each entry what `body` yields, which is arbitrary unless the
/// entry is kept.
llvm::SmallVector<Exprs> visitBatch(const Thread &thread, mlir::Region &body,
                                    llvm::ArrayRef<Visit> entries);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H
