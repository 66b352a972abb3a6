#include "RareBranches.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Memory.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

namespace topk::simt {
#define GEN_PASS_DEF_SCREENSTREAMSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using arith::CmpFPredicate;

/// The ceiling, if `value` is `x > ceiling ? ceiling : x`.
static Value matchCeiling(Value value) {
  auto op = value.getDefiningOp<arith::SelectOp>();
  auto test = op ? op.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  bool matches = test && test.getPredicate() == CmpFPredicate::OGT &&
                 test.getLhs() == op.getFalseValue() &&
                 test.getRhs() == op.getTrueValue();
  return matches ? op.getTrueValue() : Value();
}

namespace {
/// Emits cheaper bounds on the values of a block. Where it knows none, it gives
/// the value itself.
class Loosener {
public:
  /// The bounds go before `position`.
  explicit Loosener(Operation *position)
      : e(position), block(position->getBlock()) {}

  /// A condition that holds wherever this one does.
  Value loosen(Value condition) {
    return bound(condition, [&](Operation *op) -> Value {
      if (isa<arith::AndIOp, arith::OrIOp>(op))
        return withOperands(
            op, {loosen(op->getOperand(0)), loosen(op->getOperand(1))});
      auto test = dyn_cast<arith::CmpFOp>(op);
      if (!test || test.getPredicate() != CmpFPredicate::OGT)
        return condition;
      Value high = raise(test.getLhs());
      return high == test.getLhs() ? condition
                                   : e.emit<arith::CmpFOp>(CmpFPredicate::UGT,
                                                           high, test.getRhs());
    });
  }

private:
  /// A float that `x` does not exceed. It may be NaN.
  Value raise(Value x) {
    return bound(x, [&](Operation *op) -> Value {
      if (Value ceiling = matchCeiling(x))
        return ceiling;
      if (!isa<arith::AddFOp, math::FmaOp>(op))
        return x;
      // Rounding keeps the order of two sums.
      SmallVector<Value> operands(op->getOperands());
      operands.back() = raise(operands.back());
      return withOperands(op, operands);
    });
  }

  Value bound(Value value, function_ref<Value(Operation *)> fromDefinition) {
    Operation *op = value.getDefiningOp();
    return op && op->getBlock() == block && --budget >= 0 ? fromDefinition(op)
                                                          : value;
  }

  Value withOperands(Operation *op, ValueRange operands) {
    if (llvm::equal(operands, op->getOperands()))
      return op->getResult(0);
    Operation *copy = e.clone(*op);
    copy->setOperands(operands);
    return copy->getResult(0);
  }

  Emitter e;
  Block *block;
  /// The ops that it may still look through, which bounds the recursion.
  int budget = 64;
};
} // namespace

/// Puts the ops of `block` under `test`, which is computed at its start.
static void guard(Block &block, function_ref<Value(Emitter &)> test) {
  Operation *first = &block.front();
  Emitter e(first);
  auto branch = scf::IfOp::create(e, test(e));
  Block *then = branch.thenBlock();
  then->getOperations().splice(then->begin(), block.getOperations(),
                               first->getIterator(),
                               block.back().getIterator());
}

static void screenPredicate(StreamOp op) {
  Block &predicate = op.getPredicate().front(),
        &action = op.getAction().front();
  Value exact = predicate.back().getOperand(0);
  Value screen = Loosener(&predicate.back()).loosen(exact);
  if (screen == exact)
    return;
  guard(action, [&](Emitter &e) {
    return e.evaluate(op.getPredicate(), e.wrap(action.getArguments()))[0];
  });
  predicate.back().setOperand(0, screen);
}

/// The branch gets its own copy of the scalars that precede it, so that those
/// which only it needs are no longer computed for every entry.
static void screenBranch(scf::IfOp branch) {
  Value exact = branch.getCondition();
  Value screen = Loosener(branch).loosen(exact);
  if (screen == exact)
    return;
  branch.getConditionMutable().assign(screen);
  IRMapping copies;
  guard(*branch.thenBlock(), [&](Emitter &e) {
    for (Operation &op :
         llvm::make_range(branch->getBlock()->begin(), branch->getIterator()))
      if (isPure(&op))
        e.clone(op, copies);
    return copies.lookupOrDefault(exact);
  });
  for (auto [original, copy] : copies.getValueMap())
    Value(original).replaceUsesWithIf(copy, [&](OpOperand &use) {
      return branch->isProperAncestor(use.getOwner());
    });
  eraseUnused(*branch.thenBlock());
}

namespace {
struct ScreenStreamsPass
    : simt::impl::ScreenStreamsPassBase<ScreenStreamsPass> {
  void runOnOperation() override {
    getOperation().walk([](StreamOp op) {
      if (!isHot(op->getBlock()) || op.getCold())
        return;
      if (!hasRareBranch(op.getAction()))
        screenPredicate(op);
      for (scf::IfOp branch : op.getAction().getOps<scf::IfOp>())
        if (isRareBranch(branch))
          screenBranch(branch);
      for (Region *region : op.getRegions())
        eraseUnused(region->front());
    });
  }
};
} // namespace
