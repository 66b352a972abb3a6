#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace topk::ir {
#define GEN_PASS_DEF_SPLITONCHIPPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
/// An op and all that follow it in its block, but for the terminator.
class Tail {
public:
  explicit Tail(Operation &first) : first(&first) {}

  auto ops() const {
    return llvm::make_range(first->getIterator(),
                            first->getBlock()->without_terminator().end());
  }

  bool defines(Value value) const {
    Operation *definition = value.getDefiningOp();
    if (!definition)
      definition = value.getParentBlock()->getParentOp();
    definition = first->getBlock()->findAncestorOpInBlock(*definition);
    return definition && !definition->isBeforeInBlock(first);
  }

private:
  Operation *first;
};
} // namespace

/// The set whose entries `op` visits, if it does.
static Value getSweptSet(Operation *op) {
  if (isa<NthOp, AppendLowestOp, ArrangeOp>(op))
    return op->getOperand(0);
  if (auto refill = dyn_cast<RefillOp>(op))
    return refill.getExtra();
  auto consumer = dyn_cast<ConsumerOpInterface>(op);
  if (!consumer || (isa<CountOp>(op) && isCompacted(consumer.getSource())))
    return {};
  return consumer.getSource();
}

/// Whether one block can compute a root's entries without a pass over the row.
static bool isOnChip(Value root) {
  if (auto segments = root.getDefiningOp<SegmentsOp>())
    return isOnChip(getLineage(segments.getSource()).back());
  return root.getDefiningOp<RangeOp>();
}

/// The compacted set, made before `tail`, on which all of its sweeps draw, but
/// for those that need neither it nor the row.
static Value findSoleSource(const Tail &tail) {
  Value sole;
  auto agrees = [&](Operation *op) {
    if (isa<SinkOp, SortOp, ExpandOp, IfFitsOp>(op))
      return false;
    Value set = getSweptSet(op);
    if (!set)
      return true;
    while (!isCompacted(set) || tail.defines(set)) {
      if (!getParentSet(set))
        return isOnChip(set);
      set = getParentSet(set);
    }
    if (!sole)
      sole = set;
    return set == sole;
  };
  for (Operation &op : tail.ops()) {
    WalkResult result = op.walk(
        [&](Operation *nested) { return WalkResult(success(agrees(nested))); });
    if (result.wasInterrupted())
      return {};
  }
  return sole;
}

/// Whether a sink is sorted over a set derived from `set`. A copy of that set
/// would not be recognised as its subset.
static bool hasSortedDescendant(Value set) {
  return llvm::any_of(set.getUsers(), [](Operation *user) {
    return isa<DerivedSetOpInterface>(user) &&
           (llvm::any_of(user->getUsers(), llvm::IsaPred<SortOp>) ||
            hasSortedDescendant(user->getResult(0)));
  });
}

/// Clones the views that lead from `source` to `set`, if only views do.
static void cloneViews(OpBuilder &builder, Value set, Value source,
                       IRMapping &mapping) {
  if (mapping.contains(set) || getBaseSet(set) != source)
    return;
  cloneViews(builder, getParentSet(set), source, mapping);
  builder.clone(*set.getDefiningOp(), mapping);
}

static void split(const Tail &tail, Value source) {
  SmallVector<Operation *> ops(llvm::make_pointer_range(tail.ops()));
  llvm::SetVector<Value> outerSets;
  for (Operation *op : ops)
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (isa<SetType>(operand.getType()) && !tail.defines(operand))
          outerSets.insert(operand);
    });

  OpBuilder builder(ops.front());
  auto branch = IfFitsOp::create(builder, source.getLoc(), source);
  for (Region *region : branch.getRegions()) {
    Block *block =
        builder.createBlock(region, {}, source.getType(), source.getLoc());
    IRMapping mapping;
    mapping.map(source, block->getArgument(0));
    for (Value set : outerSets)
      cloneViews(builder, set, source, mapping);
    for (Operation *op : ops)
      builder.clone(*op, mapping);
  }
  for (Operation *op : llvm::reverse(ops))
    op->erase();
}

/// Splits each path through `block`, which ends the kernel, at most once.
static void splitPaths(Block &block) {
  Operation *last = nullptr;
  for (Operation &op : block.without_terminator()) {
    Tail tail(op);
    if (Value source = findSoleSource(tail);
        source && !hasSortedDescendant(source))
      return split(tail, source);
    last = &op;
  }
  if (isa_and_present<scf::IfOp>(last) && last->getNumResults() == 0)
    for (Region &region : last->getRegions())
      if (!region.empty())
        splitPaths(region.front());
}

namespace {
struct SplitOnChipPass : ir::impl::SplitOnChipPassBase<SplitOnChipPass> {
  void runOnOperation() override { splitPaths(*getOperation().getBody()); }
};
} // namespace
