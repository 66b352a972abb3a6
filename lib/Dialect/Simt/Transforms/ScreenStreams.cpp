#include "RareBranches.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

namespace topk::simt {
#define GEN_PASS_DEF_SCREENSTREAMSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using arith::CmpFPredicate;

/// The ceiling, if `value` is `x > ceiling ? ceiling : x`. One that is the same
/// for all entries tells none apart, and a bare score is not worth sparing.
static Value matchCeiling(Value value) {
  auto op = value.getDefiningOp<arith::SelectOp>();
  auto test = op ? op.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  bool matches = test && test.getPredicate() == CmpFPredicate::OGT &&
                 test.getLhs() == op.getFalseValue() &&
                 test.getRhs() == op.getTrueValue() &&
                 test.getRhs().getParentBlock() == op->getBlock() &&
                 test.getLhs().getDefiningOp();
  return matches ? op.getTrueValue() : Value();
}

/// The search, if `op` is `find(...) >= 0`.
static ir::FindOp matchFound(Operation *op) {
  auto test = dyn_cast<arith::CmpIOp>(op);
  return test && test.getPredicate() == arith::CmpIPredicate::sge &&
                 matchPattern(test.getRhs(), m_Zero())
             ? test.getLhs().getDefiningOp<ir::FindOp>()
             : nullptr;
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
      if (ir::FindOp find = matchFound(op); find && isInCeiling)
        return e.emit<MayFindOp>(find.getTable(), find.getValue());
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
  /// NaN, or a float that `x` does not exceed unless that is NaN.
  Value raise(Value x) {
    return bound(x, [&](Operation *op) -> Value {
      // A ceiling of NaN caps nothing, so its bound must be NaN too. That of a
      // capped value would not be.
      if (Value ceiling = matchCeiling(x); ceiling && !isInCeiling) {
        llvm::SaveAndRestore inside(isInCeiling, true);
        return raise(ceiling);
      }
      if (auto choice = dyn_cast<arith::SelectOp>(op))
        return raise(choice);
      if (!isa<arith::AddFOp, math::FmaOp>(op))
        return x;
      // Rounding keeps the order of two sums.
      SmallVector<Value> operands(op->getOperands());
      operands.back() = raise(operands.back());
      return withOperands(op, operands);
    });
  }

  /// It looks only into a choice of an infinity, as a ceiling or a mask makes.
  Value raise(arith::SelectOp op) {
    Value test = op.getCondition(), then = op.getTrueValue(),
          otherwise = op.getFalseValue();
    if (matchPattern(then, m_PosInfFloat()))
      return withOperands(op, {loosen(test), then, raise(otherwise)});
    if (matchPattern(otherwise, m_NegInfFloat()))
      return withOperands(op, {test, raise(then), otherwise});
    return op;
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
  bool isInCeiling = false;
};
} // namespace

/// Gives the stream a queue for the entries that pass a screen, and has
/// `handle` take them after it, when their reads can overlap. Only those that
/// do not fit are handled at once, and so are all on a CPU, which overlaps the
/// reads by itself. The code that queues one goes before `position`.
static void defer(StreamOp op, Operation *position,
                  function_ref<void(Emitter &, const Exprs &entry)> handle) {
  Emitter e(op);
  Team team(e);
  Exprs entry = e.wrap(op.getAction().getArguments());
  if (team.isCpu()) {
    e.setInsertionPoint(position);
    return handle(e, entry);
  }
  constexpr int kPerThread = 4;
  int size = std::clamp<int>(team.schedule().getCapacity(), 1,
                             kPerThread * team.threads());
  Array columns = team.allocate(size, e.getI32Type()),
        counter = team.zeros(1, e.getI32Type());
  Expr capacity = limitCapacity(e, size);

  e.setInsertionPoint(position);
  Expr slot = counter.add(0, e.i32(1));
  e.when(
      slot < capacity, [&] { columns.storeExclusive(slot, entry[1]); },
      [&] { handle(e, entry); }, Likely::Then);

  e.setInsertionPointAfter(op);
  team.forEach(0, min(counter[0], capacity), [&](Expr queued) {
    Expr column = columns[queued];
    handle(e, {loadElement(op.getMatrix(), e(op.getRow()), column), column});
  });
}

/// Erases all of a block but its terminator.
static void clear(Block &block) {
  while (Operation *last = block.back().getPrevNode())
    last->erase();
}

static void screenPredicate(StreamOp op) {
  Operation *yield = op.getPredicate().front().getTerminator();
  Value screen = Loosener(yield).loosen(yield->getOperand(0));
  if (screen == yield->getOperand(0))
    return;
  Region action;
  IRMapping mapping;
  op.getAction().cloneInto(&action, mapping);
  clear(op.getAction().front());
  defer(op, op.getAction().front().getTerminator(),
        [&](Emitter &e, const Exprs &entry) {
          e.when(e.evaluate(op.getPredicate(), entry)[0],
                 [&] { e.evaluate(action, entry); });
        });
  yield->setOperand(0, screen);
}

static void screenBranch(StreamOp op, scf::IfOp branch) {
  Value screen = Loosener(branch).loosen(branch.getCondition());
  if (screen == branch.getCondition())
    return;
  Region alone;
  ir::setLikely(isolate(branch, alone), Likely::Neither);
  branch.getConditionMutable().assign(screen);
  clear(*branch.thenBlock());
  defer(op, branch.thenYield(),
        [&](Emitter &e, const Exprs &entry) { e.evaluate(alone, entry); });
}

/// Whether the stream writes a matrix that it reads. A queued entry would then
/// see the new elements.
static bool updatesInPlace(StreamOp op) {
  DenseSet<Value> read{op.getMatrix()};
  op.walk([&](ir::GatherOp gather) { read.insert(gather.getMatrix()); });
  return op
      .walk([&](GlobalStoreOp store) {
        return WalkResult(failure(read.contains(store.getMatrix())));
      })
      .wasInterrupted();
}

namespace {
struct ScreenStreamsPass
    : simt::impl::ScreenStreamsPassBase<ScreenStreamsPass> {
  void runOnOperation() override {
    getOperation().walk([](StreamOp op) {
      if (!isHot(op->getBlock()) || op.getCold() || updatesInPlace(op))
        return;
      if (!hasRareBranch(op.getAction()))
        screenPredicate(op);
      for (scf::IfOp branch : op.getAction().getOps<scf::IfOp>())
        if (isRareBranch(branch))
          screenBranch(op, branch);
      for (Region *region : op.getRegions())
        eraseUnused(region->front());
    });
  }
};
} // namespace
