#include "TableIndex.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDTABLESPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static void expand(ir::ElementOp op, TableOp table) {
  Emitter e(op);
  Expr index = e(op.getIndex());
  int64_t size = table.getType().getSize();
  // An unconditional load can be issued early, and joined with its neighbours.
  Expr word = Array(e, table.getWords())[min(index, size - 1)];
  Expr element =
      word.resize(op.getType().getIntOrFloatBitWidth()).bitcast(op.getType());
  op.replaceAllUsesWith(
      Value(select(index < size, element, e(op.getOtherwise()))));
  op.erase();
}

/// A search has branches, and no load is issued across one. So the gathers that
/// follow a block's first search move ahead of it, with the scalars that they
/// need, unless they need a search. Their latencies then overlap.
static void hoistGathers(Block *block) {
  auto finds = block->getOps<ir::FindOp>();
  if (finds.empty())
    return;
  Operation *first = *finds.begin();
  DenseSet<Operation *> staying{first};
  SmallVector<Operation *> movable;
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    // The matrix that a gather reads may be written.
    if (touchesGlobalMemory(op) && !isMemoryEffectFree(op))
      break;
    if (isa<ir::FindOp>(op) || op->getNumRegions() != 0 || !isPure(op) ||
        llvm::any_of(op->getOperands(), [&](Value operand) {
          return staying.contains(operand.getDefiningOp());
        }))
      staying.insert(op);
    else
      movable.push_back(op);
  }
  DenseSet<Operation *> needed;
  for (Operation *op : llvm::reverse(movable))
    if (isa<ir::GatherOp>(op) || needed.contains(op)) {
      for (Value operand : op->getOperands())
        needed.insert(operand.getDefiningOp());
      op->moveBefore(std::exchange(first, op));
    }
}

namespace {
struct ExpandTablesPass : simt::impl::ExpandTablesPassBase<ExpandTablesPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireAbsent<SweepOp, ir::MapOp, ir::FilterOp, ir::SegmentsOp>(
            kernel, "simt-materialize-buffers")) ||
        failed(requireAbsent<StreamOp>(kernel, "simt-expand-streams")))
      return signalPassFailure();
    kernel.walk([](ir::ElementOp op) {
      if (auto table = op.getTable().getDefiningOp<TableOp>())
        expand(op, table);
    });
    kernel.walk(hoistGathers);
    SmallVector<TableOp> tables;
    kernel.walk([&](TableOp op) { tables.push_back(op); });
    for (TableOp table : tables) {
      expandFinds(table);
      if (table->use_empty())
        table.erase();
    }
  }
};
} // namespace
