// The order of the passes.

#ifndef TOPK_COMPILER_PIPELINE_H
#define TOPK_COMPILER_PIPELINE_H

#include "mlir/Pass/PassManager.h"

namespace topk {

/// Registers the dialects that a kernel can hold at any stage.
void registerDialects(mlir::DialectRegistry &registry);

/// Lowers a module of scheduled kernels to steps, arrays and barriers. With
/// `remarks`, it also reports how often each row is read.
void buildSimtPipeline(mlir::OpPassManager &passes, bool remarks = false);

} // namespace topk

#endif // TOPK_COMPILER_PIPELINE_H
