// A block issues no loads while it finishes its row, and its successor issues
// few until it has a threshold. A prefetch into the L2 cache keeps the memory
// busy meanwhile, as it does while a block computes much on each entry.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_PREFETCH_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_PREFETCH_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// Where that helps, prefetches the start of the row that is likely to take the
/// place of the stream's row on the multiprocessor.
void prefetchLaterRow(Emitter &e, StreamOp op);

/// Within the loop of a stream: has the warp whose batch starts at
/// `firstOfWarp` prefetch its part of the block's next batch.
void prefetchNextBatch(const Thread &thread, StreamOp op,
                       const Vectors &vectors, const Share &share,
                       Expr firstOfWarp);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_PREFETCH_H
