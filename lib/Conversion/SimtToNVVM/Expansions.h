// Rewrites the ops that have no counterpart in NVVM with those that do.

#ifndef TOPK_LIB_CONVERSION_SIMTTONVVM_EXPANSIONS_H
#define TOPK_LIB_CONVERSION_SIMTTONVVM_EXPANSIONS_H

#include "topk/Dialect/Topk/IR/Topk.h"

namespace topk::simt {

/// Expands keys, ranks, gathers, clears, the work of single blocks, and
/// bfloat16 conversions.
void expandCompositeOps(ir::KernelOp kernel);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_SIMTTONVVM_EXPANSIONS_H
