// The stored form of a program: see "Saved programs" in docs/language.md.

#ifndef TOPK_LIB_COMPILER_SAVEDPROGRAM_H
#define TOPK_LIB_COMPILER_SAVEDPROGRAM_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <string>

namespace topk {

/// Prints a verified module of one unscheduled kernel. It fails rather than
/// give text that `parseSaved` would refuse.
mlir::FailureOr<std::string> printSaved(mlir::ModuleOp module);

/// Returns a verified module of one kernel with named arguments, which is
/// within the limits and has no undefined arithmetic, or else null after a
/// diagnostic. The text may be damaged in any way.
mlir::OwningOpRef<mlir::ModuleOp> parseSaved(llvm::StringRef text,
                                             mlir::MLIRContext &context);

} // namespace topk

#endif // TOPK_LIB_COMPILER_SAVEDPROGRAM_H
