// Takes apart the regions of a kernel, and gives it its last arguments.

#ifndef TOPK_LIB_CONVERSION_COMMON_STRUCTURE_H
#define TOPK_LIB_CONVERSION_COMMON_STRUCTURE_H

#include "topk/Dialect/Simt/Utils/Memory.h"

namespace topk::simt {

mlir::Value addArgument(ir::KernelOp kernel, mlir::Type type);

/// The size of a scratch matrix's elements.
inline constexpr int kScratchColumnBytes = 4;
/// Adds a matrix of `i32`, which holds arrays of any type.
mlir::Value addScratchArgument(ir::KernelOp kernel);

struct BoundWorkspace {
  mlir::Value matrix;
  /// The bytes at the start of a row that a grid must clear before it begins.
  int zeroedBytes;
};

/// Gives the kernel the arguments of KernelABI.h for a workspace, and turns its
/// arrays there into views of that matrix.
BoundWorkspace bindWorkspace(ir::KernelOp kernel);

/// Replaces each `simt.leader` with a branch, and inlines each
/// `simt.each_block`.
void expandBlockRegions(ir::KernelOp kernel);

/// Puts a step's code in its place.
void inlineStep(mlir::RewriterBase &rewriter, StepOp step, mlir::Value thread);

/// Turns `scf` into branches.
llvm::LogicalResult lowerControlFlow(ir::KernelOp kernel);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_COMMON_STRUCTURE_H
