// Keeps the number of a kernel's variables small.

#ifndef TOPK_LIB_CONVERSION_COMMON_VARIABLES_H
#define TOPK_LIB_CONVERSION_COMMON_VARIABLES_H

#include "topk/Dialect/Topk/IR/Topk.h"

namespace topk::simt {

/// If a kernel has many variables, merges those whose lives do not overlap.
/// LLVM walks the whole function for each one that it promotes to a register.
void mergeVariables(ir::KernelOp kernel);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_COMMON_VARIABLES_H
