#include "topk/Dialect/Topk/IR/Buffers.h"
#include "topk/Dialect/Topk/IR/Lineage.h"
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

/// The op of `block` that defines `value` or holds its definition, if any.
static Operation *getDefinitionIn(Block &block, Value value) {
  Operation *definition = value.getDefiningOp();
  if (!definition)
    definition = value.getParentBlock()->getParentOp();
  return block.findAncestorOpInBlock(*definition);
}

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
    Operation *definition = getDefinitionIn(*first->getBlock(), value);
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
  return needsSweep(op) ? cast<ConsumerOpInterface>(op).getSource() : Value();
}

/// Whether one block can compute a root's entries without a pass over the row.
static bool isOnChip(Value root) {
  if (auto segments = root.getDefiningOp<SegmentsOp>())
    return isOnChip(getLineage(segments.getSource()).back());
  return root.getDefiningOp<RangeOp>();
}

/// Whether `op` cannot be copied into both arms of a split. A sink is declared
/// once and closed once, outside any branch.
static bool mustStayWhole(Operation *op) {
  if (auto fence = dyn_cast<FenceOp>(op))
    return !fence.getSinks().empty();
  return isa<SinkOp, SortOp, ExpandOp>(op) || op->hasTrait<HoldsRowOps>();
}

namespace {
/// Follows what the sweeps of a tail draw on, as the tail's start moves down a
/// block. A sweep's *source* is the nearest compacted set in its lineage that
/// is made before the tail. A sweep with no source forbids a split if it reads
/// the row, unless it is rare. If it only computes a range, it is ignored.
class Sources {
public:
  /// Starts with the tail that is all of `block`.
  Sources(Block &block, const DenseSet<Value> &uncopyable);

  /// Takes `op`, the tail's first, out of it.
  void drop(Operation *op);

  /// The source of all sweeps that need anything, if the tail can split on it.
  Value getSole() const {
    return uses.size() == 1 ? uses.begin()->first : Value();
  }

private:
  void addSweep(Value set, Operation *op, bool isRareSweep);
  /// Notes a use of `source` by the tails that start after `made` and hold
  /// `last`. A null `made` precedes the block, and a null `source` rules those
  /// tails out.
  void addUse(Value source, Operation *made, Operation *last) {
    changesAfter[made].emplace_back(source, 1);
    changesAfter[last].emplace_back(source, -1);
  }

  const DenseSet<Value> &uncopyable;
  DenseMap<Operation *, SmallVector<std::pair<Value, int>>> changesAfter;
  DenseMap<Value, int> uses;
};
} // namespace

Sources::Sources(Block &block, const DenseSet<Value> &uncopyable)
    : uncopyable(uncopyable) {
  for (Operation &op : block)
    op.walk([&](Operation *nested) {
      if (mustStayWhole(nested))
        addUse(nullptr, nullptr, &op);
      else if (Value set = getSweptSet(nested))
        addSweep(set, &op, isRare(nested));
    });
  drop(nullptr);
}

void Sources::addSweep(Value set, Operation *op, bool isRareSweep) {
  SmallVector<Value> lineage = getLineage(set);
  Operation *last = op;
  for (Value source : llvm::make_filter_range(lineage, isCompacted)) {
    Operation *made = getDefinitionIn(*op->getBlock(), source);
    addUse(uncopyable.contains(source) ? Value() : source, made, last);
    if (!made)
      return;
    last = made;
  }
  isRareSweep |= llvm::any_of(
      lineage, [](Value ancestor) { return isRare(ancestor.getDefiningOp()); });
  if (!isOnChip(lineage.back()) && !isRareSweep)
    addUse(nullptr, nullptr, last);
}

void Sources::drop(Operation *op) {
  for (auto [source, change] : changesAfter.lookup(op)) {
    uses[source] += change;
    if (uses[source] == 0)
      uses.erase(source);
  }
}

/// The ancestors of each `topk.sort`'s source. A split on one would clone that
/// source into the arms. The sets appended there would derive from the clone,
/// and the verifier would no longer see that they are subsets of the source.
static DenseSet<Value> findUncopyable(KernelOp kernel) {
  DenseSet<Value> sets;
  for (SortOp sort : kernel.getOps<SortOp>())
    sets.insert_range(getLineage(getParentSet(sort.getSource())));
  return sets;
}

/// Clones the views that lead from `source` to `set`, if only views do.
static void cloneViews(OpBuilder &builder, Value set, Value source,
                       IRMapping &mapping) {
  if (getBaseSet(set) != source)
    return;
  SmallVector<Operation *> views;
  for (; !mapping.contains(set); set = getParentSet(set))
    views.push_back(set.getDefiningOp());
  for (Operation *view : llvm::reverse(views))
    builder.clone(*view, mapping);
}

static IfFitsOp split(const Tail &tail, Value source) {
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
  return branch;
}

/// Whether a cluster sweeps `source`, or a small set that it derives from,
/// before `tail`. Its blocks then mirror that set, and have no use for a
/// leader.
static bool isMirrored(Value source, Operation *tail) {
  auto kernel = tail->getParentOfType<KernelOp>();
  if (!kernel.getScheduleAttr() || !kernel.getScheduleAttr().getCluster())
    return false;
  DenseSet<Value> swept;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (Value set = op == tail ? Value() : getSweptSet(op))
      swept.insert(getBaseSet(set));
    return WalkResult(success(op != tail));
  });
  return llvm::any_of(getLineage(source), [&](Value set) {
    auto refill = set.getDefiningOp<RefillOp>();
    auto compact =
        (refill ? refill.getFirst() : set).getDefiningOp<CompactOp>();
    return compact && suitsMirroring(compact) && swept.contains(set);
  });
}

/// Splits each path through `block`, which ends the kernel, at most `depth`
/// times.
static void splitPaths(Block &block, DenseSet<Value> &uncopyable, int depth) {
  Sources sources(block, uncopyable);
  Operation *last = nullptr;
  for (Operation &op : block.without_terminator()) {
    if (Value source = sources.getSole()) {
      if (isMirrored(source, &op))
        return;
      Block &overflow = split(Tail(op), source).getOverflowRegion().front();
      uncopyable.insert(overflow.getArgument(0));
      if (depth > 1)
        splitPaths(overflow, uncopyable, depth - 1);
      return;
    }
    sources.drop(&op);
    last = &op;
  }
  if (isa_and_present<scf::IfOp, AloneOp>(last) && last->getNumResults() == 0)
    for (Region &region : last->getRegions())
      if (!region.empty())
        splitPaths(region.front(), uncopyable, depth);
}

namespace {
struct SplitOnChipPass : ir::impl::SplitOnChipPassBase<SplitOnChipPass> {
  void runOnOperation() override {
    // A grid often has more candidates than one block holds. It then narrows
    // them together, and can still leave the few that remain to one block.
    ScheduleAttr schedule = getOperation().getScheduleAttr();
    DenseSet<Value> uncopyable = findUncopyable(getOperation());
    splitPaths(*getOperation().getBody(), uncopyable,
               schedule && schedule.getGrid() ? 2 : 1);
  }
};
} // namespace
