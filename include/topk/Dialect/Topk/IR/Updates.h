// Matrices that are updated in place, which means both read and written. Every
// read of one gives what it held at the launch.

#ifndef TOPK_DIALECT_TOPK_IR_UPDATES_H
#define TOPK_DIALECT_TOPK_IR_UPDATES_H

#include "topk/Dialect/Topk/IR/Topk.h"

#include "llvm/ADT/SetVector.h"

namespace topk::ir {

using Matrices = llvm::SmallSetVector<mlir::Value, 2>;

Matrices getUpdatedMatrices(KernelOp kernel);

/// Writes to one of those matrices that are carried out together: a single
/// `topk.write`, a single `topk.store`, or consecutive stores of sets that come
/// from one load of that matrix.
struct Update {
  mlir::Value matrix;
  llvm::SmallVector<mlir::Operation *, 1> ops;
};

/// The kernel's updates in order. Reports an error if one of them would have to
/// read an element that has been overwritten by then.
llvm::FailureOr<llvm::SmallVector<Update>> findUpdates(KernelOp kernel);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_UPDATES_H
