#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace topk::ir {
#define GEN_PASS_DEF_SIMPLIFYSCALARSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
struct SimplifyScalarsPass
    : ir::impl::SimplifyScalarsPassBase<SimplifyScalarsPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    for (RegisteredOperationName name :
         context->getRegisteredOperationsByDialect(
             arith::ArithDialect::getDialectNamespace()))
      name.getCanonicalizationPatterns(all, context);
    patterns = std::move(all);
    return success();
  }

  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (op->getNumRegions() == 0 && !op->hasTrait<RowLevel>() && isPure(op))
        ops.push_back(op);
    });
    // The driver takes the last op first, and definitions should come first.
    std::ranges::reverse(ops);
    // Whatever is left undone, the canonicalizer does.
    (void)applyOpPatternsGreedily(
        ops, patterns,
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
