// Only the order of the ops is settled here. `simt-insert-barriers` then makes
// every thread's reads precede the writes, as it does for any other memory.

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Updates.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SetExpr.h"

namespace topk::ir {
#define GEN_PASS_DEF_DEFERUPDATESPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// Replaces stores of sets that have one root with a store in which the last of
/// them to have an entry gives its score.
static void mergeStores(Emitter &e, const Update &update) {
  SmallVector<Value> sets = llvm::map_to_vector(
      update.ops, [](Operation *op) -> Value { return op->getOperand(0); });
  SetExpr common(e, getCommonAncestor(sets));
  auto merge = [&](Entry entry) {
    Viewed merged = applyViews(sets.front(), common, entry);
    for (Value set : llvm::drop_begin(sets)) {
      Viewed later = applyViews(set, common, entry);
      merged.kept = merged.kept | later.kept;
      merged.entry.score =
          select(later.kept, later.entry.score, merged.entry.score);
    }
    return merged;
  };
  SetExpr stored =
      common.filter([&](Entry entry) { return merge(entry).kept; })
          .map([&](Entry entry) { return merge(entry).entry.score; });
  StoreOp::create(e, stored, update.matrix);
  for (Operation *op : update.ops)
    op->erase();
}

/// Whether a function of an entry reads one of the matrices. It may then read
/// an element that another thread of the same sweep writes.
static bool isGathered(const Matrices &matrices) {
  return llvm::any_of(matrices, [](Value matrix) {
    return llvm::any_of(matrix.getUsers(), llvm::IsaPred<GatherOp>);
  });
}

/// The sinks that compute entries when they close: a sort may read the scores
/// again, and an expansion evaluates the sink's region for its tail.
static SmallVector<Value> findLateReaders(KernelOp kernel) {
  SmallVector<Value> sinks;
  for (SinkOp sink : kernel.getOps<SinkOp>())
    if (llvm::any_of(sink->getUsers(), llvm::IsaPred<SortOp, ExpandOp>))
      sinks.push_back(sink);
  return sinks;
}

namespace {
struct DeferUpdatesPass : ir::impl::DeferUpdatesPassBase<DeferUpdatesPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    FailureOr<SmallVector<Update>> updates = findUpdates(kernel);
    if (failed(updates))
      return signalPassFailure();

    bool gathered = isGathered(getUpdatedMatrices(kernel));
    SmallVector<Value> openSinks = findLateReaders(kernel);
    Block *body = kernel.getBody();
    Emitter e(kernel);
    e.setInsertionPointToEnd(body);
    for (const Update &update : *updates) {
      e.setLoc(update.ops.back()->getLoc());
      if (gathered || !openSinks.empty())
        FenceOp::create(e, std::exchange(openSinks, {}));
      if (update.ops.size() == 1)
        update.ops.front()->moveBefore(body, body->end());
      else
        mergeStores(e, update);
    }
  }
};
} // namespace
