#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

namespace topk::ir {
#define GEN_PASS_DEF_SHAREREADSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

static Value getSource(Operation *consumer) {
  return cast<ConsumerOpInterface>(consumer).getSource();
}

static bool readsRow(Operation *op) {
  return needsSweep(op) && getBaseSet(getSource(op)).getDefiningOp<LoadOp>();
}

static bool readSameColumns(Operation *a, Operation *b) {
  return getBaseSet(getSource(a)) == getBaseSet(getSource(b)) &&
         getNearestSlice(getSource(a)) == getNearestSlice(getSource(b));
}

static bool hasEffectBesideLabels(Operation *op) {
  auto check = [](Operation *nested) {
    return WalkResult(
        success(isa<NoteOp>(nested) ||
                nested->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
                isMemoryEffectFree(nested)));
  };
  return op->walk(check).wasInterrupted();
}

/// Whether `op` is a scalar, a view or an estimate, none of which sweeps.
static bool isPreparation(Operation *op) {
  return isa<MapOp, FilterOp, EstimateOp>(op) ||
         (!op->hasTrait<RowLevel>() && op->getNumRegions() == 0);
}

/// Adds to `steps` the ops from `start` on that `op` needs. Fails if one of
/// them cannot move ahead of `start`.
static LogicalResult findPreparations(Operation *op, Operation *start,
                                      SetVector<Operation *> &steps) {
  SmallVector<Operation *> pending{op};
  while (!pending.empty())
    pending.pop_back_val()->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (Operation *step = operand.getDefiningOp();
            step && step->getBlock() == start->getBlock() &&
            !step->isBeforeInBlock(start) && steps.insert(step) &&
            isPreparation(step))
          pending.push_back(step);
    });
  return success(llvm::all_of(steps, isPreparation));
}

namespace {
/// Neighbouring consumers of the same columns.
struct Read {
  Operation *first, *last;
};
} // namespace

/// Large buffers that are filled together would leave no room for the other
/// blocks of a multiprocessor, so each of unknown size gets half the capacity.
static void shareCapacity(const Read &read) {
  constexpr uint32_t kLeast = 4096;
  ScheduleAttr schedule =
      read.first->getParentOfType<KernelOp>().getScheduleAttr();
  auto compactions = llvm::filter_to_vector(
      llvm::make_pointer_range(llvm::make_range(
          read.first->getIterator(), std::next(read.last->getIterator()))),
      llvm::IsaPred<CompactOp>);
  if (!schedule || schedule.getResidentBlocks() == 1 || compactions.size() < 2)
    return;
  for (Operation *op : compactions)
    if (auto compact = cast<CompactOp>(op); !compact.getExpect())
      compact.setExpect(std::max<uint32_t>(schedule.getCapacity() / 2, kLeast));
}

static LogicalResult join(Read &read, Operation *op) {
  SetVector<Operation *> steps;
  if (!readSameColumns(read.first, op) ||
      failed(findPreparations(op, read.first, steps)))
    return failure();
  for (Operation *step : topologicalSort(steps))
    step->moveBefore(read.first);
  bool wereNeighbours = read.last->getNextNode() == op;
  op->moveAfter(std::exchange(read.last, op));
  if (!wereNeighbours)
    shareCapacity(read);
  return success();
}

static void shareReads(Block *block) {
  // Each try takes time in proportion to the block's length.
  constexpr int kMostTries = 64, kMostCompactions = 2;
  int tries = 0, compactions = 0;
  SmallVector<Read> reads;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*block))) {
    if (hasEffectBesideLabels(op))
      reads.clear();
    else if (readsRow(op)) {
      bool mayMove = isa<CountOp, ReduceOp, EstimateSumOp>(op) ||
                     (isa<CompactOp>(op) && compactions < kMostCompactions);
      if (mayMove && llvm::any_of(reads, [&](Read &read) {
            return ++tries <= kMostTries && succeeded(join(read, op));
          }))
        compactions += isa<CompactOp>(op);
      else if (tries < kMostTries)
        reads.push_back({op, op});
    }
  }
}

namespace {
struct ShareReadsPass : ir::impl::ShareReadsPassBase<ShareReadsPass> {
  void runOnOperation() override { getOperation().walk(shareReads); }
};
} // namespace
