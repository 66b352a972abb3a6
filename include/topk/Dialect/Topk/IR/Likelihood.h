// Which arm of a branch a row probably takes. It is the attribute `topk.likely`
// of an `scf.if`, and changes no result. Passes make the likely path fast, and
// the other paths small.

#ifndef TOPK_DIALECT_TOPK_IR_LIKELIHOOD_H
#define TOPK_DIALECT_TOPK_IR_LIKELIHOOD_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace topk::ir {

/// `Both` is for a branch whose arms are each usual for some rows.
enum class Likely { Neither, Then, Else, Both };

Likely getLikely(mlir::scf::IfOp branch);
void setLikely(mlir::scf::IfOp branch, Likely likely);

/// Whether `block` is a likely arm of an `scf.if`.
bool isLikelyArm(mlir::Block *block);

/// Whether `block` is one of two likely arms.
bool hasLikelyTwin(mlir::Block *block);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_LIKELIHOOD_H
