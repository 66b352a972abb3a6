#include "RareBranches.h"

#include "topk/Dialect/Topk/IR/Likelihood.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

bool simt::isRareBranch(scf::IfOp branch) {
  return ir::getLikely(branch) == ir::Likely::Else && !branch.elseBlock();
}

bool simt::hasRareBranch(Region &action) {
  return llvm::any_of(action.getOps<scf::IfOp>(), isRareBranch);
}

void simt::eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

/// Leaves of `block` only the body of `branch`, and what that needs.
static void keepOnly(Block &block, scf::IfOp branch) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (&op != branch && &op != &block.back() && op.use_empty())
      op.erase();
  branch.thenYield().erase();
  block.getOperations().splice(branch->getIterator(),
                               branch.thenBlock()->getOperations());
  branch.erase();
  eraseUnused(block);
}

SplitAction::SplitAction(Region &action) {
  IRMapping toCommon;
  action.cloneInto(&common, toCommon);
  for (scf::IfOp branch : action.getOps<scf::IfOp>()) {
    if (!isRareBranch(branch))
      continue;
    IRMapping toRare;
    action.cloneInto(&rare.emplace_back(), toRare);
    keepOnly(rare.back().front(), cast<scf::IfOp>(toRare.lookup(&*branch)));

    Operation &yield = common.front().back();
    yield.insertOperands(yield.getNumOperands(),
                         toCommon.lookupOrDefault(branch.getCondition()));
    toCommon.lookup(&*branch)->erase();
  }
  eraseUnused(common.front());
}
