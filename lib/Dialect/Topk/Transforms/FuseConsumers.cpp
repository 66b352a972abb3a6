#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace topk::ir {
#define GEN_PASS_DEF_FUSECONSUMERSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// Each consumer keeps registers throughout the sweep, and LLVM's work on a
/// loop grows with the product of its branches and the values that it carries.
constexpr size_t kMaxGroupSize = 32;

namespace {
/// Consumers that will share one sweep, and the pure ops that wait for them.
class Group {
public:
  /// Whether `op`, or an op inside it, must wait for the sweep.
  bool isNeededBy(Operation *op) const;
  bool canTake(ConsumerOpInterface op) const;

  /// Adds a consumer, and moves the waiting ops past it. If some wait and it
  /// reads other columns than the members, it starts a sweep of its own.
  void add(ConsumerOpInterface op);
  void addWaiting(Operation *op);

  /// Fuses the consumers, and empties the group.
  void close(Block &block, Block::iterator position);

private:
  /// Moves the members into a `topk.fused`, which goes before the ops that wait
  /// or, if none does, at `position`.
  void fuse(Block &block, Block::iterator position);
  Value getCommonSource() const;

  SmallVector<ConsumerOpInterface> members;
  SmallVector<Operation *> waiting;
  /// The ops of both lists, and the sweeps of earlier members.
  DenseSet<Operation *> all;
  size_t size = 0;
};
} // namespace

bool Group::isNeededBy(Operation *op) const {
  auto isPending = [&](Value value) {
    return all.contains(value.getDefiningOp());
  };
  auto visit = [&](Operation *nested) {
    return WalkResult(success(llvm::none_of(nested->getOperands(), isPending)));
  };
  return !members.empty() && op->walk(visit).wasInterrupted();
}

bool Group::canTake(ConsumerOpInterface op) const {
  if (members.empty())
    return true;
  Value first = ConsumerOpInterface(members.front()).getSource();
  Value output = FusedOp::getOutput(op);
  auto hasSameOutput = [&](Operation *member) {
    return output && FusedOp::getOutput(member) == output;
  };
  if (size == kMaxGroupSize || isNeededBy(op) ||
      llvm::any_of(members, hasSameOutput) ||
      getBaseSet(first) != getBaseSet(op.getSource()))
    return false;
  // Joining moves a consumer ahead of the waiting ops, so that its memory would
  // be in use together with theirs. Only those that need no large array may.
  return waiting.empty() || isa<CountOp, ReduceOp, EstimateSumOp>(op);
}

void Group::add(ConsumerOpInterface op) {
  if (!waiting.empty() && getNearestSlice(members.front().getSource()) !=
                              getNearestSlice(op.getSource()))
    fuse(*op->getBlock(), op->getIterator());
  members.push_back(op);
  all.insert(op);
  ++size;
  for (Operation *later : llvm::reverse(waiting))
    later->moveAfter(op);
}

void Group::addWaiting(Operation *op) {
  waiting.push_back(op);
  all.insert(op);
}

/// The narrowest set that all of the members' sources derive from.
Value Group::getCommonSource() const {
  return getCommonAncestor(llvm::map_to_vector(
      members, [](ConsumerOpInterface op) -> Value { return op.getSource(); }));
}

/// Whether `value` is an estimate's threshold, or a few steps from one.
static bool isEstimated(Value value, int steps = 6) {
  Operation *op = value.getDefiningOp();
  if (auto estimate = dyn_cast_if_present<EstimateOp>(op))
    return value == estimate.getThreshold();
  return steps != 0 && op && !op->hasTrait<RowLevel>() &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return isEstimated(operand, steps - 1);
         });
}

/// Whether a filter between `ancestor` and `set` compares with an estimate.
static bool isCutByEstimate(Value set, Value ancestor) {
  bool isCut = false;
  for (; set != ancestor; set = getParentSet(set))
    if (auto filter = set.getDefiningOp<FilterOp>())
      visitUsedValuesDefinedAbove(
          filter.getRegion(), filter.getRegion(),
          [&](OpOperand *use) { isCut |= isEstimated(use->get()); });
  return isCut;
}

void Group::fuse(Block &block, Block::iterator position) {
  if (members.empty())
    return;
  OpBuilder builder(&block, waiting.empty() ? position
                                            : waiting.front()->getIterator());
  SmallVector<Value> results;
  for (Operation *member : members)
    llvm::append_range(results, member->getResults());
  Location loc = members.front()->getLoc();
  auto fused = FusedOp::create(builder, loc, ValueRange(results).getTypes(),
                               getCommonSource());
  for (auto [inner, outer] : llvm::zip(results, fused.getResults()))
    inner.replaceAllUsesWith(outer);
  Block *body = builder.createBlock(&fused.getRegion());
  for (ConsumerOpInterface member : members) {
    member->moveBefore(body, body->end());
    if (isCutByEstimate(member.getSource(), fused.getSource()))
      markSparse(member);
  }
  YieldOp::create(builder, loc, results);
  all.insert(fused);
  members.clear();
}

void Group::close(Block &block, Block::iterator position) {
  fuse(block, position);
  *this = {};
}

/// A group grows until an op has an effect, or is a consumer that cannot join.
static void fuseBlock(Block &block) {
  Group group;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (needsSweep(op)) {
      auto consumer = cast<ConsumerOpInterface>(op);
      if (!group.canTake(consumer))
        group.close(block, op->getIterator());
      group.add(consumer);
      continue;
    }
    if (!isMemoryEffectFree(op) || op->hasTrait<OpTrait::IsTerminator>())
      group.close(block, op->getIterator());
    else if (group.isNeededBy(op))
      group.addWaiting(op);
    if (isa<scf::SCFDialect>(op->getDialect()) || op->hasTrait<HoldsRowOps>())
      for (Region &region : op->getRegions())
        llvm::for_each(region, fuseBlock);
  }
  group.close(block, block.end());
}

namespace {
struct FuseConsumersPass : ir::impl::FuseConsumersPassBase<FuseConsumersPass> {
  void runOnOperation() override { fuseBlock(*getOperation().getBody()); }
};
} // namespace
