// Rewrites the dialect's functions of scalars as arithmetic.

#ifndef TOPK_DIALECT_SIMT_UTILS_SCALARS_H
#define TOPK_DIALECT_SIMT_UTILS_SCALARS_H

#include "topk/Dialect/Simt/Utils/Memory.h"

namespace topk::simt {

/// It takes a float of any width.
Expr isNan(Expr score);

/// Expands keys, ranks, gathers and bfloat16 conversions. For a CPU it also
/// expands the functions for which a GPU has instructions.
void expandScalarOps(ir::KernelOp kernel);

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_SCALARS_H
