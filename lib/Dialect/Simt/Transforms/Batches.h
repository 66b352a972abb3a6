// Runs a sweep's body on several entries at once.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// Runs `body` on the kept entries. Each append that is not in a rare branch
/// takes one atomic operation for the whole warp, whose lanes must all be here.
void visitBatch(const Thread &thread, mlir::Region &body,
                llvm::ArrayRef<Viewed> entries);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_BATCHES_H
