#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace topk::ir {
#define GEN_PASS_DEF_FUSECONSUMERSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// Consumers that will share one sweep.
using Group = SmallVector<ConsumerOpInterface>;

/// Each consumer keeps registers throughout the sweep, and LLVM's work on a
/// loop grows with the product of its branches and the values that it carries.
constexpr size_t kMaxGroupSize = 32;

/// Whether `op` can share a sweep with `group`, given that it uses none of the
/// group's results.
static bool canJoin(const Group &group, ConsumerOpInterface op) {
  if (group.empty())
    return true;
  Value output = FusedOp::getOutput(op);
  auto hasSameOutput = [&](Operation *member) {
    return output && FusedOp::getOutput(member) == output;
  };
  ConsumerOpInterface first = group.front();
  return group.size() < kMaxGroupSize && llvm::none_of(group, hasSameOutput) &&
         getBaseSet(first.getSource()) == getBaseSet(op.getSource());
}

static bool usesResults(Operation *op, const Group &group) {
  auto isResult = [&](Value value) {
    return llvm::is_contained(group, value.getDefiningOp());
  };
  WalkResult result = op->walk([&](Operation *nested) {
    return WalkResult(success(llvm::none_of(nested->getOperands(), isResult)));
  });
  return result.wasInterrupted();
}

/// The narrowest set that all of the group's sources derive from.
static Value getCommonSource(const Group &group) {
  DenseMap<Value, size_t> descendants;
  for (ConsumerOpInterface member : group)
    for (Value set : getLineage(member.getSource()))
      if (++descendants[set] == group.size())
        return set;
  llvm_unreachable("the sources of a group have one base");
}

/// Moves the group into a `topk.fused` at the builder's insertion point.
static void fuse(OpBuilder builder, const Group &group) {
  SmallVector<Value> results;
  for (Operation *member : group)
    llvm::append_range(results, member->getResults());
  Location loc = group.front()->getLoc();
  auto fused = FusedOp::create(builder, loc, ValueRange(results).getTypes(),
                               getCommonSource(group));
  for (auto [inner, outer] : llvm::zip(results, fused.getResults()))
    inner.replaceAllUsesWith(outer);
  Block *body = builder.createBlock(&fused.getRegion());
  for (Operation *member : group)
    member->moveBefore(body, body->end());
  YieldOp::create(builder, loc, results);
}

/// Consumers wait in a group, while pure ops pass them, until an op needs one
/// of their results, has an effect, or is a consumer that cannot join them.
static void fuseBlock(Block &block) {
  Group group;
  auto fuseBefore = [&](Block::iterator position) {
    if (!group.empty())
      fuse(OpBuilder(&block, position), std::exchange(group, {}));
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!group.empty() && usesResults(op, group))
      fuseBefore(op->getIterator());
    if (needsSweep(op)) {
      auto consumer = cast<ConsumerOpInterface>(op);
      if (!canJoin(group, consumer))
        fuseBefore(op->getIterator());
      group.push_back(consumer);
      continue;
    }
    if (!isMemoryEffectFree(op) || op->hasTrait<OpTrait::IsTerminator>())
      fuseBefore(op->getIterator());
    if (isa<scf::SCFDialect>(op->getDialect()) || isa<IfFitsOp>(op))
      for (Region &region : op->getRegions())
        llvm::for_each(region, fuseBlock);
  }
  fuseBefore(block.end());
}

namespace {
struct FuseConsumersPass : ir::impl::FuseConsumersPassBase<FuseConsumersPass> {
  void runOnOperation() override { fuseBlock(*getOperation().getBody()); }
};
} // namespace
