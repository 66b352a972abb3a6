#include "topk/Dialect/Topk/IR/Likelihood.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace topk::ir {
#define GEN_PASS_DEF_CANONICALIZEPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
/// MLIR's rewrites of an `scf.if` know nothing of its likelihood. Its folder
/// swaps the arms of a negated condition and keeps the attribute, and its
/// patterns build a new branch without one. This follows both, and mends them.
class LikelihoodKeeper : public RewriterBase::Listener {
public:
  explicit LikelihoodKeeper(KernelOp kernel) {
    kernel.walk([&](scf::IfOp branch) { mark(branch, getLikely(branch)); });
  }

  void notifyOperationModified(Operation *op) override {
    auto branch = dyn_cast<scf::IfOp>(op);
    Block *oldThen = thenBlocks.lookup(op);
    if (oldThen && oldThen == branch.elseBlock() && !hasLikelyTwin(oldThen))
      mark(branch,
           getLikely(branch) == Likely::Then ? Likely::Else : Likely::Then);
  }

  void notifyPatternBegin(const Pattern &, Operation *) override { built = {}; }

  void notifyOperationInserted(Operation *op,
                               OpBuilder::InsertPoint previous) override {
    if (isa<scf::IfOp>(op) && !previous.isSet())
      built = cast<scf::IfOp>(op);
  }

  void notifyOperationErased(Operation *op) override {
    if (op == built)
      built = {};
    if (thenBlocks.erase(op) && built)
      inherit(cast<scf::IfOp>(op));
  }

private:
  void mark(scf::IfOp branch, Likely likely) {
    if (likely == Likely::Neither)
      return;
    setLikely(branch, likely);
    thenBlocks[branch] = branch.thenBlock();
  }

  /// Passes the likelihood of `old` to the branch that replaces it.
  void inherit(scf::IfOp old) {
    Likely known = getLikely(built);
    if (built.getCondition() == old.getCondition())
      return mark(built, known == Likely::Neither ? getLikely(old) : known);
    // Two nested branches have become one, which is unlikely if either was.
    auto both = built.getCondition().getDefiningOp<arith::AndIOp>();
    if (both && llvm::is_contained(both->getOperands(), old.getCondition()))
      mark(built, known == Likely::Else ? known : getLikely(old));
  }

  /// For each marked branch, its first arm when it was marked.
  DenseMap<Operation *, Block *> thenBlocks;
  /// The branch that the current pattern has built, if any.
  scf::IfOp built;
};

struct CanonicalizePass : ir::impl::CanonicalizePassBase<CanonicalizePass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(all);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      name.getCanonicalizationPatterns(all, context);
    patterns = std::move(all);
    return success();
  }

  void runOnOperation() override {
    LikelihoodKeeper keeper(getOperation());
    // The IR is right even if the rewrites stop before they converge.
    (void)applyPatternsGreedily(
        getOperation(), patterns,
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal)
            .setListener(&keeper));
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
