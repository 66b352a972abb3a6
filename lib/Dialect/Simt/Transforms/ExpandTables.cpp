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
