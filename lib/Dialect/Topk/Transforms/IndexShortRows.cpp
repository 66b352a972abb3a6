#include "topk/Dialect/Topk/IR/PlannedSize.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SetExpr.h"
#include "topk/Support/Schedule.h"

namespace topk::ir {
#define GEN_PASS_DEF_INDEXSHORTROWSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

static void replaceByRange(LoadOp op, int32_t columns) {
  Emitter e(op);
  Expr end = e.i32(columns);
  Expr zero = e.constant(op.getMatrix().getType().getElementType(), 0);
  SetExpr row = SetExpr::range(end).map([&](Entry entry) {
    return e.emit<GatherOp>(op.getMatrix(), op.getRow(), Value(entry.index),
                            Value(zero));
  });
  op->replaceAllUsesWith(ValueRange{Value(row), Value(e.i32(0)), Value(end)});
  op.erase();
}

namespace {
struct IndexShortRowsPass
    : ir::impl::IndexShortRowsPassBase<IndexShortRowsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    ScheduleAttr schedule = kernel.getScheduleAttr();
    if (!schedule || schedule.getMethod() != Method::Network)
      return;
    int32_t entries = countFixedEntries(kernel);
    if (entries == 0 || entries > kLongestRun * schedule.getThreads())
      return;
    kernel.walk([](LoadOp op) { replaceByRange(op, *getFixedWidth(op)); });
  }
};
} // namespace
