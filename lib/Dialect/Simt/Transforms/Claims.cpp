#include "Claims.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

SmallVector<AtomicAddOp> simt::findClaims(Block &block, Region &body) {
  auto isFixed = [&](Value value) {
    return matchPattern(value, m_Constant()) ||
           !body.isAncestor(value.getParentRegion());
  };
  return llvm::filter_to_vector(
      block.getOps<AtomicAddOp>(), [&](AtomicAddOp op) {
        return op.getType().isInteger(32) &&
               matchPattern(op.getValue(), m_One()) &&
               matchPattern(op.getIndex(), m_Zero()) &&
               llvm::all_of(op->getOperands(), isFixed);
      });
}

Expr simt::claimMany(AtomicAddOp claim, Expr count) {
  Emitter &e = count.getEmitter();
  IRMapping mapping;
  for (Value operand : claim->getOperands())
    if (matchPattern(operand, m_Constant()))
      e.clone(*operand.getDefiningOp(), mapping);
  auto many = cast<AtomicAddOp>(e.clone(*claim, mapping));
  many.getValueMutable().assign(count);
  return e(many);
}

/// As in LLVM's branch weights, two integers are taken to be seldom equal.
static bool isRare(Value condition) {
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  return test && test.getPredicate() == arith::CmpIPredicate::eq;
}

/// The pure ops of `body` that need only the entry, and so can run ahead.
static SetVector<Operation *> findEarlyOps(Region &body) {
  SetVector<Operation *> early;
  for (Operation &op : body.front().without_terminator()) {
    auto isEarly = [&](Value value) {
      Operation *definition = value.getDefiningOp();
      return !definition || definition->getParentRegion() != &body ||
             early.contains(definition);
    };
    if (op.getNumRegions() == 0 && isPure(&op) &&
        llvm::all_of(op.getOperands(), isEarly))
      early.insert(&op);
  }
  return early;
}

/// Gives a slot to each entry that makes the claim. Neighbouring lanes get
/// neighbouring slots, so that their stores coalesce.
static Exprs assignSlots(const Thread &thread, AtomicAddOp claim,
                         const Exprs &made) {
  Emitter &e = thread.id.getEmitter();
  Expr lowerLanes = (e.i32(1) << thread.lane()) - 1;
  Expr total = e.i32(0);
  Exprs slots;
  for (Expr makes : made) {
    Expr lanes = warp::ballot(makes);
    slots.push_back(total + popCount(lanes & lowerLanes));
    total = total + popCount(lanes);
  }
  Expr first = e.choose(
      thread.lane() == 0, [&]() -> Exprs { return {claimMany(claim, total)}; },
      [&]() -> Exprs { return {e.i32(0)}; })[0];
  first = warp::read(first, e.i32(0));
  for (Expr &slot : slots)
    slot = first + slot;
  return slots;
}

namespace {
class BatchVisit {
public:
  BatchVisit(const Thread &thread, Region &body, ArrayRef<Viewed> entries)
      : e(thread.id.getEmitter()), thread(thread), body(body),
        early(findEarlyOps(body)), mappings(entries.size()) {
    for (auto [viewed, mapping] : llvm::zip(entries, mappings)) {
      kept.push_back(viewed.kept);
      mapping.map(body.getArgument(0), Value(viewed.entry.score));
      mapping.map(body.getArgument(1), Value(viewed.entry.index));
      for (Operation *op : early)
        e.clone(*op, mapping);
    }
  }

  /// Where it can, it takes all entries through one branch before the next.
  /// Small branches then become predicated, and overlap.
  void run() {
    auto isSimpleBranch = [&](Operation &op) {
      auto branch = dyn_cast<scf::IfOp>(op);
      return branch && !branch.elseBlock() &&
             early.contains(branch.getCondition().getDefiningOp());
    };
    if (!llvm::all_of(body.front().without_terminator(), [&](Operation &op) {
          return early.contains(&op) || isSimpleBranch(op);
        }))
      return visitTogether(body.front(), kept);

    for (scf::IfOp branch : body.getOps<scf::IfOp>()) {
      Exprs taken;
      for (auto [isKept, mapping] : llvm::zip(kept, mappings))
        taken.push_back(isKept & e(mapping.lookup(branch.getCondition())));
      if (isRare(branch.getCondition()))
        visitRarely(*branch.thenBlock(), taken);
      else
        visitTogether(*branch.thenBlock(), taken);
    }
  }

private:
  void visitTogether(Block &block, const Exprs &taken) {
    for (AtomicAddOp claim : findClaims(block, body))
      for (auto [slot, mapping] :
           llvm::zip(assignSlots(thread, claim, taken), mappings))
        mapping.map(claim.getResult(), Value(slot));
    visitEach(block, taken);
  }

  void visitRarely(Block &block, const Exprs &taken) {
    Expr any = e.boolean(false);
    for (Expr takes : taken)
      any = any | takes;
    e.when(any, [&] { visitEach(block, taken); });
  }

  /// Emits the ops whose results are not known yet.
  void visitEach(Block &block, const Exprs &taken) {
    for (auto [takes, mapping] : llvm::zip(taken, mappings))
      e.when(takes, [&] {
        for (Operation &op : block.without_terminator())
          if (op.getNumResults() == 0 || !mapping.contains(op.getResult(0)))
            e.clone(op, mapping);
      });
  }

  Emitter &e;
  const Thread &thread;
  Region &body;
  SetVector<Operation *> early;
  /// For each entry.
  Exprs kept;
  SmallVector<IRMapping> mappings;
};
} // namespace

void simt::visitBatch(const Thread &thread, Region &body,
                      ArrayRef<Viewed> entries) {
  BatchVisit(thread, body, entries).run();
}
