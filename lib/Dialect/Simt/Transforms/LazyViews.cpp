#include "LazyViews.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace topk;

/// The pure ops of the branch's block that only its first arm needs, last
/// first.
static SetVector<Operation *> findPrivateOps(scf::IfOp branch) {
  SetVector<Operation *> found;
  auto isInside = [&](Operation *user) {
    return found.contains(user) ||
           branch.getThenRegion().isAncestor(user->getParentRegion());
  };
  for (Operation *op = branch->getPrevNode(); op; op = op->getPrevNode())
    if (isPure(op) && op->getNumRegions() == 0 && !op->use_empty() &&
        llvm::all_of(op->getUsers(), isInside))
      found.insert(op);
  return found;
}

void simt::sinkIntoBranches(Block &block) {
  constexpr size_t kLeastOps = 32;
  for (scf::IfOp branch : block.getOps<scf::IfOp>()) {
    Block *then = branch.thenBlock();
    if (SetVector<Operation *> ops = findPrivateOps(branch);
        ops.size() >= kLeastOps)
      for (Operation *op : ops)
        op->moveBefore(then, then->begin());
    sinkIntoBranches(*then);
  }
}
