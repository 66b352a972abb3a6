// Arithmetic that is defined for all operands. `arith` leaves some cases
// undefined, and LLVM may drop a bounds check that depends on one of them.

#ifndef TOPK_DIALECT_TOPK_UTILS_GUARDS_H
#define TOPK_DIALECT_TOPK_UTILS_GUARDS_H

#include "topk/Dialect/Topk/Utils/Emitter.h"

namespace topk::ir {

/// A division by zero gives 0, and one that overflows wraps.
Expr guardedDivide(Expr a, Expr b, bool isSigned);

/// A shift by the width or more shifts all bits out.
Expr guardedShiftLeft(Expr a, Expr b);
Expr guardedShiftRight(Expr a, Expr b, bool isSigned);

/// Guards every division and shift in the verified `root`, and makes a float
/// that does not fit an integer convert to 0. Where an op has its guard
/// already, the second one changes no result.
void guardArithmetic(mlir::Operation *root);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_UTILS_GUARDS_H
