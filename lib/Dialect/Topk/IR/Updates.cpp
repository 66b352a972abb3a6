// The errors are in the terms of a program's author, with no op's name.

#include "topk/Dialect/Topk/IR/Updates.h"

#include "topk/Dialect/Topk/IR/Lineage.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

Matrices ir::getUpdatedMatrices(KernelOp kernel) {
  Matrices updated;
  for (Value argument : kernel.getBody()->getArguments())
    if (llvm::any_of(argument.getUsers(), llvm::IsaPred<LoadOp, GatherOp>) &&
        llvm::any_of(argument.getUsers(), llvm::IsaPred<StoreOp, WriteOp>))
      updated.insert(argument);
  return updated;
}

/// Rows run in any order, so one cannot know whether another has been updated.
static LogicalResult verifyUses(Value matrix) {
  for (Operation *user : matrix.getUsers()) {
    if (isa<LoadOp, GatherOp>(user) &&
        !user->getOperand(1).getDefiningOp<RowIndexOp>())
      return user->emitError("this matrix is updated in place, so only its "
                             "row() can be read; other rows change meanwhile");
    if (isa<StoreOp, WriteOp>(user) && !isa<KernelOp>(user->getParentOp()))
      return user->emitError(
          "this matrix is also read, so it cannot be written in a branch or a "
          "loop; store a filtered set, or write to column -1 to skip a write");
  }
  return success();
}

static Value getRoot(Operation *store) {
  return getLineage(cast<StoreOp>(store).getSource()).back();
}

/// The load from which a store's set comes, if it is of the store's own matrix.
static LoadOp getOwnLoad(Operation *op) {
  auto store = dyn_cast<StoreOp>(op);
  auto load = store ? getRoot(op).getDefiningOp<LoadOp>() : nullptr;
  return load && load.getMatrix() == store.getMatrix() ? load : nullptr;
}

/// The loads and gathers that run again whenever `set` is recomputed.
static SmallVector<Operation *> findReads(Value set) {
  SmallVector<Operation *> reads;
  while (set) {
    if (Operation *step = set.getDefiningOp())
      step->walk([&](Operation *op) {
        if (isa<LoadOp, GatherOp>(op))
          reads.push_back(op);
      });
    auto segments = set.getDefiningOp<SegmentsOp>();
    set = segments ? segments.getSource() : getParentSet(set);
  }
  return reads;
}

/// `written` has the first write to each matrix that earlier updates changed.
static LogicalResult verifyReads(StoreOp store,
                                 const DenseMap<Value, Operation *> &written) {
  LoadOp own = getOwnLoad(store);
  for (Operation *read : findReads(store.getSource())) {
    Value matrix = read->getOperand(0);
    if (matrix == store.getMatrix() && read != own)
      return store
                 .emitError("this stores to a matrix a set that reads it with "
                            "`at` or through segments; a stored entry may read "
                            "only its own score, or a table made beforehand")
                 .attachNote(read->getLoc())
             << "the matrix is read here";
    if (Operation *earlier = written.lookup(matrix))
      return store
                 .emitError("this stores a set that reads a matrix which has "
                            "been written by then; store it first, or take "
                            "consecutive stores from one load")
                 .attachNote(earlier->getLoc())
             << "the matrix is written here";
  }
  return success();
}

FailureOr<SmallVector<Update>> ir::findUpdates(KernelOp kernel) {
  Matrices updated = getUpdatedMatrices(kernel);
  for (Value matrix : updated)
    if (failed(verifyUses(matrix)))
      return failure();

  SmallVector<Update> updates;
  DenseMap<Value, Operation *> written;
  for (Operation &op : *kernel.getBody()) {
    if (!isa<StoreOp, WriteOp>(op) || !updated.contains(op.getOperand(1)))
      continue;
    LoadOp own = getOwnLoad(&op);
    if (updates.empty() || !own || own != getOwnLoad(updates.back().ops[0])) {
      if (!updates.empty())
        written.try_emplace(updates.back().matrix, updates.back().ops[0]);
      updates.push_back({op.getOperand(1), {}});
    }
    updates.back().ops.push_back(&op);
    if (auto store = dyn_cast<StoreOp>(op);
        store && failed(verifyReads(store, written)))
      return failure();
  }
  return updates;
}
