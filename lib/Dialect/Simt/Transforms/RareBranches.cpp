#include "RareBranches.h"

#include "topk/Dialect/Simt/IR/Simt.h"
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

bool simt::appendsOften(Region &action) {
  return llvm::any_of(action.front(), [](Operation &op) {
    auto branch = dyn_cast<scf::IfOp>(op);
    return !(branch && isRareBranch(branch)) &&
           op.walk([](AppendOp) {
               return WalkResult::interrupt();
             }).wasInterrupted();
  });
}

void simt::eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

scf::IfOp simt::isolate(scf::IfOp branch, Region &copy) {
  IRMapping mapping;
  branch->getParentRegion()->cloneInto(&copy, mapping);
  Operation *kept = mapping.lookup(&*branch);
  Block &block = copy.front();
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (&op != kept && &op != &block.back() && op.use_empty())
      op.erase();
  return cast<scf::IfOp>(kept);
}

/// Puts the body of `branch` in its place.
static void takeAlways(scf::IfOp branch) {
  Block &block = *branch->getBlock();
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
    takeAlways(isolate(branch, rare.emplace_back()));

    Operation &yield = common.front().back();
    yield.insertOperands(yield.getNumOperands(),
                         toCommon.lookupOrDefault(branch.getCondition()));
    toCommon.lookup(&*branch)->erase();
  }
  eraseUnused(common.front());
}
