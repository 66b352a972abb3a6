// From the NVVM and LLVM dialects to optimised LLVM IR, and on to a device's
// code.

#ifndef TOPK_LIB_COMPILER_BACKEND_H
#define TOPK_LIB_COMPILER_BACKEND_H

#include "topk/Compiler/Compiler.h"

#include "mlir/IR/BuiltinOps.h"

namespace topk {

/// Emits the Llvm stage or a later one. A failure is a diagnostic.
llvm::FailureOr<std::string> emitCode(mlir::ModuleOp module,
                                      const Target &target, Stage stage);

} // namespace topk

#endif // TOPK_LIB_COMPILER_BACKEND_H
