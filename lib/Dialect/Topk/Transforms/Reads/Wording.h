// The phrases of `topk-report-reads`, in the terms of a program's author.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_READS_WORDING_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_READS_WORDING_H

#include "topk/Dialect/Topk/IR/Topk.h"

#include <string>

namespace topk::ir {

/// The consumers of a `topk.fused`, or else the op itself.
llvm::SmallVector<mlir::Operation *> getReaders(mlir::Operation *read);

/// As in "the maximum at beam.cpp:9". The line is left out if it is `here`.
std::string spellOp(mlir::Operation *op, mlir::LocationAttr here = nullptr);

/// As in "a, b and c", with no phrase twice.
std::string spellList(llvm::ArrayRef<std::string> phrases);

std::string spellMatrix(KernelOp kernel, mlir::Value matrix);

/// Why `later`, which needs no result of the read `earlier`, does not share it.
std::string explainSeparation(mlir::Operation *earlier, mlir::Operation *later);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_READS_WORDING_H
