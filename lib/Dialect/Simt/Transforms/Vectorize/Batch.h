// Emits the body of a `simt.simd_loop` for several rounds at once.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_VECTORIZE_BATCH_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_VECTORIZE_BATCH_H

#include "Accumulators.h"

namespace topk::simt {

/// Runs the `lanes` rounds from `first` on or, with a `count`, no more than
/// that many of them.
void emitBatch(SimdLoopOp loop, const Accumulators::Copies &copies, int lanes,
               Expr first, std::optional<Expr> count = {});

/// The ops of a block that a batch would try to run on vectors.
int countVectorOps(mlir::Block &block);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_VECTORIZE_BATCH_H
