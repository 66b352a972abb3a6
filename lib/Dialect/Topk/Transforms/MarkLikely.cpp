#include "topk/Dialect/Topk/IR/Likelihood.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

namespace topk::ir {
#define GEN_PASS_DEF_MARKLIKELYPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
struct MarkLikelyPass : ir::impl::MarkLikelyPassBase<MarkLikelyPass> {
  void runOnOperation() override {
    bool changed = false;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto branch = dyn_cast<scf::IfOp>(op);
      if (branch && getLikely(branch) == Likely::Neither) {
        setLikely(branch, Likely::Then);
        changed = true;
      }
      // A branch in an entry region is an entry's, not the row's.
      return op->hasTrait<RowLevel>() && !op->hasTrait<HoldsRowOps>()
                 ? WalkResult::skip()
                 : WalkResult::advance();
    });
    if (!changed)
      markAllAnalysesPreserved();
  }
};
} // namespace
