// Which arm of a branch a row probably takes. It is the attribute `topk.likely`
// of an `scf.if`, and changes no result. Passes make the likely path fast, and
// the other paths small.

#ifndef TOPK_DIALECT_TOPK_IR_LIKELIHOOD_H
#define TOPK_DIALECT_TOPK_IR_LIKELIHOOD_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace topk::ir {

enum class Likely { Neither, Then, Else };

Likely getLikely(mlir::scf::IfOp branch);
void setLikely(mlir::scf::IfOp branch, Likely likely);

/// Whether `block` is the likely arm of an `scf.if`.
bool isLikelyArm(mlir::Block *block);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_LIKELIHOOD_H
