// Where the language meets MLIR.

#ifndef TOPK_COMPILER_FRONTEND_H
#define TOPK_COMPILER_FRONTEND_H

#include "topk/DSL/Kernel.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace topk {

/// Runs `program`, and returns a module with its kernel, which is within the
/// limits but not yet verified.
mlir::OwningOpRef<mlir::ModuleOp> record(const dsl::Program &program,
                                         mlir::MLIRContext &context);

} // namespace topk

#endif // TOPK_COMPILER_FRONTEND_H
