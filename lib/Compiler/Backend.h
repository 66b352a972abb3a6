// From the NVVM dialect to optimised LLVM IR, and on to PTX.

#ifndef TOPK_LIB_COMPILER_BACKEND_H
#define TOPK_LIB_COMPILER_BACKEND_H

#include "topk/Compiler/Compiler.h"

#include "mlir/IR/BuiltinOps.h"

namespace topk {

/// Emits the Llvm, Bitcode or Ptx stage. A failure is a diagnostic.
llvm::FailureOr<std::string>
emitCode(mlir::ModuleOp module, const Architecture &architecture, Stage stage);

} // namespace topk

#endif // TOPK_LIB_COMPILER_BACKEND_H
