// The workspace, and the barriers of a team that spans blocks of a grid.

#ifndef TOPK_LIB_CONVERSION_SIMTTONVVM_GRID_H
#define TOPK_LIB_CONVERSION_SIMTTONVVM_GRID_H

#include "topk/Dialect/Simt/Utils/Memory.h"

namespace topk::simt {

/// Gives the kernel the arguments of KernelABI.h for a workspace, if it has
/// one, and turns its arrays there into views of that matrix. A grid's barriers
/// become atomics on it, between barriers of the block.
void bindWorkspace(ir::KernelOp kernel);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_SIMTTONVVM_GRID_H
