#include "Batches.h"

#include "Appends.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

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

/// Gives a slot to each entry that takes the append. Neighbouring lanes get
/// neighbouring slots, so that their stores coalesce.
static Exprs assignSlots(const Thread &thread, AppendOp append,
                         const Exprs &taken) {
  Emitter &e = thread.id.getEmitter();
  Expr lowerLanes = (e.i32(1) << thread.lane()) - 1;
  Expr total = e.i32(0);
  Exprs slots;
  for (Expr takes : taken) {
    Expr lanes = thread.ballot(takes);
    slots.push_back(total + popCount(lanes & lowerLanes));
    total = total + popCount(lanes);
  }
  Expr first =
      e.choose((thread.lane() == 0) & (total != 0),
               [&]() -> Exprs { return {reserveSlots(append, total)}; },
               [&]() -> Exprs { return {e.i32(0)}; })[0];
  first = thread.readLane(first, e.i32(0));
  for (Expr &slot : slots)
    slot = first + slot;
  return slots;
}

/// The same with no help from other lanes, at the cost of an atomic for each.
static Exprs assignOwnSlots(AppendOp append, const Exprs &taken) {
  Emitter &e = taken.front().getEmitter();
  Expr total = e.i32(0);
  for (Expr takes : taken)
    total = total + takes.resize(32);
  Expr next = e.choose(
      total != 0, [&]() -> Exprs { return {reserveSlots(append, total)}; },
      [&]() -> Exprs { return {total}; })[0];
  Exprs slots;
  for (Expr takes : taken)
    slots.push_back(std::exchange(next, select(takes, next + 1, next)));
  return slots;
}

/// Whether `op` only stores, under any conditions, what is cheap to compute.
static bool onlyStores(Operation *op) {
  auto check = [](Operation *nested) {
    bool isCheap =
        isa<arith::ArithDialect>(nested->getDialect()) && isPure(nested);
    bool isBranch =
        isa<scf::IfOp, scf::YieldOp>(nested) && nested->getNumResults() == 0;
    return WalkResult(
        success(isCheap || isBranch || isa<StoreOp, GlobalStoreOp>(nested)));
  };
  return !op->walk(check).wasInterrupted();
}

/// Replaces the nested branches of such an op with one branch around each run
/// of stores. The assembler turns those into predicates, but keeps a nest as
/// jumps.
/// The conditions are joined by `and`, since LLVM would turn a select back into
/// a nest. That is safe because a program's arithmetic is defined on every
/// input.
static void flatten(Emitter &e, Block &block, Expr condition) {
  scf::IfOp last;
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      flatten(e, *branch.thenBlock(), condition & e(branch.getCondition()));
      if (branch.elseBlock())
        flatten(e, *branch.elseBlock(), condition & ~e(branch.getCondition()));
      last = nullptr;
    } else if (isPure(&op)) {
      last ? op.moveBefore(last)
           : op.moveBefore(e.getBlock(), e.getInsertionPoint());
    } else {
      if (!last)
        last = scf::IfOp::create(e, condition);
      op.moveBefore(last.thenYield());
    }
  }
}

namespace {
class BatchVisit {
public:
  BatchVisit(const Thread &thread, Region &body, ArrayRef<Visit> entries)
      : e(thread.id.getEmitter()), thread(thread), body(body),
        early(findEarlyOps(body)), mappings(entries.size()) {
    for (auto [visit, mapping] : llvm::zip(entries, mappings)) {
      kept.push_back(visit.kept);
      mapping.map(body.getArguments(), Emitter::unwrap(visit.arguments));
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

  SmallVector<Exprs> getYields() const {
    return llvm::map_to_vector(mappings, [&](const IRMapping &mapping) {
      return llvm::map_to_vector<4>(
          body.front().back().getOperands(),
          [&](Value yielded) { return e(mapping.lookupOrDefault(yielded)); });
    });
  }

private:
  void visitTogether(Block &block, const Exprs &taken) {
    for (AppendOp append : getAppends(block)) {
      // A buffer under a branch takes few of the entries, and needs no
      // coalescing, since it is in shared memory. Ballots would cost more.
      bool isSparse = &block != &body.front() && append.getCapacity();
      Exprs slots = isSparse ? assignOwnSlots(append, taken)
                             : assignSlots(thread, append, taken);
      for (auto [slot, mapping] : llvm::zip(slots, mappings))
        mapping.map(append.getSlot(), Value(slot));
    }
    visitEach(block, taken);
  }

  void visitRarely(Block &block, const Exprs &taken) {
    Expr any = e.boolean(false);
    for (Expr takes : taken)
      any = any | takes;
    e.when(any, [&] { visitEach(block, taken); });
  }

  /// What the block yields, and does not compute ahead.
  SmallVector<Value> findLateYields(Block &block) const {
    return llvm::filter_to_vector(block.back().getOperands(), [&](Value value) {
      Operation *definition = value.getDefiningOp();
      return definition && definition->getBlock() == &block &&
             !early.contains(definition);
    });
  }

  /// Emits the block for one entry, but for the work that was done ahead.
  void emitRest(Block &block, IRMapping &mapping) {
    for (Operation &op : block.without_terminator()) {
      auto append = dyn_cast<AppendOp>(op);
      if (append && mapping.contains(append.getSlot()))
        fillSlot(e, append, mapping);
      else if (!early.contains(&op))
        e.clone(op, mapping);
    }
  }

  void visitEach(Block &block, const Exprs &taken) {
    SmallVector<Value> late = findLateYields(block);
    for (auto [takes, mapping] : llvm::zip(taken, mappings)) {
      if (!late.empty()) {
        visitForResults(block, takes, mapping, late);
        continue;
      }
      auto branch = scf::IfOp::create(e, takes);
      e.setInsertionPoint(branch.thenYield());
      emitRest(block, mapping);
      e.setInsertionPointAfter(branch);
      if (onlyStores(branch)) {
        flatten(e, *branch.thenBlock(), takes);
        branch.erase();
      }
    }
  }

  /// Maps `results` to those of the branch, so that they can be used after it.
  void visitForResults(Block &block, Expr takes, IRMapping &mapping,
                       ArrayRef<Value> results) {
    Exprs merged = e.choose(
        takes,
        [&] {
          emitRest(block, mapping);
          return llvm::map_to_vector<4>(
              results, [&](Value value) { return e(mapping.lookup(value)); });
        },
        [&] {
          return llvm::map_to_vector<4>(results, [&](Value value) {
            return e.constant(value.getType(), 0);
          });
        });
    mapping.map(results, Emitter::unwrap(merged));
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

int simt::countOps(Region &body) {
  int ops = 0;
  body.walk([&](Operation *op) {
    ops += op->hasTrait<OpTrait::ConstantLike>() ? 0 : 1;
  });
  return ops;
}

SmallVector<Exprs> simt::visitBatch(const Thread &thread, Region &body,
                                    ArrayRef<Visit> entries) {
  BatchVisit visit(thread, body, entries);
  visit.run();
  return visit.getYields();
}
