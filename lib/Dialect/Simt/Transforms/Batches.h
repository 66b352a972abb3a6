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

/// Runs `body` on the kept entries. Each append that is not in a rare branch
/// takes one atomic operation for the whole warp, whose lanes must all be here.
void visitBatch(const Thread &thread, mlir::Region &body,
                llvm::ArrayRef<Visit> entries);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H
