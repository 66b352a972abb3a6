// A sweep computes all of an entry's views, and then tests whether its filters
// keep the entry. That suits short views, whose instructions then overlap. A
// long one should wait for the test.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_LAZYVIEWS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_LAZYVIEWS_H

#include "mlir/IR/Block.h"

namespace topk::simt {

/// Moves into each branch of `block` the scalars that only it needs, if those
/// are many.
void sinkIntoBranches(mlir::Block &block);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_LAZYVIEWS_H
