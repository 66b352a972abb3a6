// The workspace, and the barriers of a team that spans blocks of a grid.

#ifndef TOPK_LIB_CONVERSION_SIMTTONVVM_GRID_H
#define TOPK_LIB_CONVERSION_SIMTTONVVM_GRID_H

#include "topk/Dialect/Simt/Utils/Memory.h"

namespace topk::simt {

/// Binds the kernel's workspace, if it has one. A grid's barriers become
/// atomics on it, between barriers of the block.
void lowerWorkspace(ir::KernelOp kernel);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_SIMTTONVVM_GRID_H
