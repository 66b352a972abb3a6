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

namespace {
struct Claim {
  AtomicAddOp op;
  /// Null if every kept entry makes the claim.
  Value condition;
  /// For each entry, 1 if it makes the claim, and the slot that it then gets.
  Exprs made, slots;
};
} // namespace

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

/// Gives slots to one or two claims, whose counts share one scan of the warp.
static void assignSlots(const Thread &thread, MutableArrayRef<Claim> claims) {
  Emitter &e = thread.id.getEmitter();
  constexpr int64_t kCountBits = 16;
  Expr own = e.i32(0);
  for (auto [i, claim] : llvm::enumerate(claims))
    for (Expr made : claim.made)
      own = own + (made << static_cast<int64_t>(i) * kCountBits);
  Expr upTo = warp::inclusiveSum(thread, own);
  auto part = [&](Expr counts, size_t i) {
    return (counts >> static_cast<int64_t>(i) * kCountBits) & 0xFFFF;
  };

  Exprs firsts = e.choose(
      thread.lane() == kWarpSize - 1,
      [&] {
        Exprs results;
        for (auto [i, claim] : llvm::enumerate(claims))
          results.push_back(claimMany(claim.op, part(upTo, i)));
        return results;
      },
      [&] { return Exprs(claims.size(), e.i32(0)); });
  for (auto [i, claim] : llvm::enumerate(claims)) {
    Expr slot =
        warp::read(firsts[i], e.i32(kWarpSize - 1)) + part(upTo - own, i);
    for (Expr made : claim.made)
      claim.slots.push_back(std::exchange(slot, slot + made));
  }
}

void simt::visitBatch(const Thread &thread, Region &body,
                      ArrayRef<Viewed> entries) {
  Emitter &e = thread.id.getEmitter();
  SetVector<Operation *> early = findEarlyOps(body);
  SmallVector<Claim> claims;
  for (AtomicAddOp op : findClaims(body.front(), body))
    claims.push_back({op});
  for (scf::IfOp branch : body.getOps<scf::IfOp>())
    if (early.contains(branch.getCondition().getDefiningOp()))
      for (AtomicAddOp op : findClaims(*branch.thenBlock(), body))
        claims.push_back({op, branch.getCondition()});

  SmallVector<IRMapping> mappings(entries.size());
  for (auto [viewed, mapping] : llvm::zip(entries, mappings)) {
    mapping.map(body.getArgument(0), Value(viewed.entry.score));
    mapping.map(body.getArgument(1), Value(viewed.entry.index));
    for (Operation *op : early)
      e.clone(*op, mapping);
    for (Claim &claim : claims) {
      Expr made = claim.condition
                      ? viewed.kept & e(mapping.lookup(claim.condition))
                      : viewed.kept;
      claim.made.push_back(made.resize(32));
    }
  }
  for (size_t i = 0; i < claims.size(); i += 2)
    assignSlots(thread, MutableArrayRef(claims).drop_front(i).take_front(2));

  for (auto [i, viewed, mapping] : llvm::enumerate(entries, mappings)) {
    e.when(viewed.kept, [&] {
      for (Operation &op : body.front().without_terminator())
        if (!early.contains(&op))
          e.clone(op, mapping);
      for (Claim &claim : claims) {
        Value copy = mapping.lookup(claim.op.getResult());
        copy.replaceAllUsesWith(claim.slots[i]);
        copy.getDefiningOp()->erase();
      }
    });
  }
}
