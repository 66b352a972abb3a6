// Follows the kernel's control flow with the accesses that no barrier has yet
// settled, and inserts one before each step that conflicts with them.

#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Topk/IR/Likelihood.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk::simt {
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using Kind = Access::Kind;

template <>
struct llvm::DenseMapInfo<Access> {
  static Access getEmptyKey() {
    return {DenseMapInfo<mlir::Value>::getEmptyKey(), Kind::Read};
  }
  static Access getTombstoneKey() {
    return {DenseMapInfo<mlir::Value>::getTombstoneKey(), Kind::Read};
  }
  static unsigned getHashValue(const Access &access) {
    return DenseMapInfo<mlir::Value>::getHashValue(access.memory);
  }
  static bool isEqual(const Access &a, const Access &b) { return a == b; }
};

using Accesses = llvm::SmallSetVector<Access, 8>;

static bool isShared(const Access &access) {
  auto array = dyn_cast<ArrayType>(access.memory.getType());
  return array && array.isShared();
}

static bool isRemoteShared(const Access &access) {
  return access.remote && isShared(access);
}

/// Whether the access depends on another block's start: that gives the block
/// its shared memory, and in a grid clears the zeroed arrays.
static bool needsStart(const Access &access) {
  auto alloc = access.memory.getDefiningOp<AllocOp>();
  return isRemoteShared(access) || (alloc && alloc.getZeroed());
}

static bool overlap(Value a, Value b) {
  auto x = a.getDefiningOp<AllocOp>(), y = b.getDefiningOp<AllocOp>();
  return x && y && *x.getOffset() < *y.getOffset() + y.getType().getBytes() &&
         *y.getOffset() < *x.getOffset() + x.getType().getBytes();
}

static bool conflict(const Access &a, const Access &b) {
  if (a.memory == b.memory)
    return a.kind != b.kind || a.kind == Kind::Write;
  return isShared(a) && isShared(b) && overlap(a.memory, b.memory) &&
         (a.kind != Kind::Read || b.kind != Kind::Read);
}

/// A `topk.gather` is still pure here, but an update must wait for its read.
static std::optional<Access> getAccess(Operation *op) {
  if (auto gather = dyn_cast<ir::GatherOp>(op))
    return Access{gather.getMatrix(), Kind::Read};
  if (auto accessor = dyn_cast<AccessOpInterface>(op))
    return accessor.getAccess();
  return std::nullopt;
}

/// Whether all accesses to `memory` commute, as those to most matrices do.
static bool isRaceFree(Value memory) {
  Accesses all;
  for (Operation *user : memory.getUsers())
    if (std::optional<Access> access = getAccess(user))
      all.insert(*access);
  return llvm::none_of(all,
                       [&](const Access &a) { return conflict(a, all[0]); });
}

/// Whether a light barrier orders the access before those that follow it.
static bool isLocal(const Access &access) {
  return isShared(access) && !access.remote;
}

static bool isRemoteWrite(const Access &access) {
  return access.remote && access.kind != Kind::Read;
}

namespace {
enum class Barrier { None, Block, Light, Full };

/// What may be unsettled at a point, on any path that leads to it.
struct State {
  Accesses sinceBlockBarrier;
  Accesses sinceTeamBarrier;
  bool blocksMayNotHaveStarted = true;
  /// Whether a block may have accessed another's shared memory since the last
  /// barrier of the team. No block may exit while that holds.
  bool hasRemoteAccess = false;

  /// Returns whether it changed.
  bool join(const State &other) {
    auto raise = [](bool &flag, bool to) {
      return to && !std::exchange(flag, true);
    };
    bool changed =
        raise(blocksMayNotHaveStarted, other.blocksMayNotHaveStarted);
    changed |= raise(hasRemoteAccess, other.hasRemoteAccess);
    changed |= sinceBlockBarrier.set_union(other.sinceBlockBarrier);
    changed |= sinceTeamBarrier.set_union(other.sinceTeamBarrier);
    return changed;
  }

  void add(const Accesses &accesses, bool hasSeveralBlocks) {
    sinceBlockBarrier.set_union(accesses);
    // With one block, nothing would ever read this list or shorten it.
    if (hasSeveralBlocks)
      sinceTeamBarrier.set_union(accesses);
    hasRemoteAccess |= llvm::any_of(accesses, isRemoteShared);
  }

  void pass(BarrierOp barrier) {
    if (barrier.getScope() == Scope::Block)
      return sinceBlockBarrier.clear();
    blocksMayNotHaveStarted = hasRemoteAccess = false;
    for (Accesses *accesses : {&sinceBlockBarrier, &sinceTeamBarrier})
      accesses->remove_if([&](const Access &access) {
        return !barrier.getLight() || isLocal(access);
      });
  }

  /// Whether a later step or the exit may well need a barrier of the team.
  bool isUnsettled() const {
    return hasRemoteAccess || llvm::any_of(sinceTeamBarrier, isRemoteWrite);
  }

  bool hasRemoteAccessesBeyond(const State &other) const {
    return llvm::any_of(sinceTeamBarrier, [&](const Access &access) {
      return access.remote && !other.sinceTeamBarrier.contains(access);
    });
  }

  /// What must come before blocks exit. A step stores what it reads from
  /// another block, so its reads are over once any barrier has ordered its
  /// stores.
  Barrier beforeExit() const {
    if (!hasRemoteAccess)
      return Barrier::None;
    return llvm::any_of(sinceTeamBarrier,
                        [](const Access &access) {
                          return isRemoteWrite(access) && isShared(access);
                        })
               ? Barrier::Full
               : Barrier::Light;
  }

  /// What must come before the accesses.
  Barrier before(const Accesses &accesses) const {
    Barrier needed = Barrier::None;
    auto require = [&](Barrier barrier) { needed = std::max(needed, barrier); };
    for (const Access &next : accesses) {
      if (needsStart(next) && blocksMayNotHaveStarted)
        require(Barrier::Light);
      for (const Access &earlier : sinceTeamBarrier)
        if ((earlier.remote || next.remote) && conflict(earlier, next))
          require(isLocal(earlier) ? Barrier::Light : Barrier::Full);
      for (const Access &earlier : sinceBlockBarrier)
        if (conflict(earlier, next))
          require(Barrier::Block);
    }
    return needed;
  }
};

class BarrierInsertion {
public:
  explicit BarrierInsertion(ir::KernelOp kernel);

  /// Inserts the barriers of `region`, and returns the state at its end.
  State visit(Region &region, State state);

private:
  /// Those within an op or a region.
  Accesses getAccesses(auto &root) const;
  void visitStep(Operation *op, State &state);
  void visitIf(scf::IfOp op, State &state);
  void visitWhile(scf::WhileOp op, State &state);
  void visitLeader(LeaderOp op, State &state);
  void visitEachBlock(EachBlockOp op, State &state);
  State visitLoop(Operation *loop, State head,
                  function_ref<State(const State &)> round);

  bool hasSeveralBlocks;
  DenseSet<Value> raceFreeMatrices;
  /// The state at each loop's head, when the loop was last visited.
  DenseMap<Operation *, State> heads;
};
} // namespace

BarrierInsertion::BarrierInsertion(ir::KernelOp kernel)
    : hasSeveralBlocks(isDistributed(kernel.getBody())),
      raceFreeMatrices(llvm::from_range,
                       llvm::make_filter_range(kernel.getBody()->getArguments(),
                                               isRaceFree)) {}

Accesses BarrierInsertion::getAccesses(auto &root) const {
  Accesses accesses;
  root.walk([&](Operation *op) {
    std::optional<Access> access = getAccess(op);
    if (!access || raceFreeMatrices.contains(access->memory))
      return;
    // In global memory, `remote` means that several blocks make the access.
    if (!isShared(*access))
      access->remote = isDistributed(op->getBlock());
    accesses.insert(*access);
  });
  return accesses;
}

static void insertBarrier(OpBuilder builder, Location loc, Barrier kind,
                          State &state) {
  if (kind == Barrier::None)
    return;
  auto kernel =
      builder.getBlock()->getParent()->getParentOfType<ir::KernelOp>();
  bool isGrid = kernel.getScheduleAttr().getGrid();
  // A grid's full barrier counts in a word that is itself zeroed at the start.
  if (isGrid && kind == Barrier::Full && state.blocksMayNotHaveStarted)
    insertBarrier(builder, loc, Barrier::Light, state);
  auto barrier = BarrierOp::create(
      builder, loc, kind == Barrier::Block ? Scope::Block : Scope::Team);
  barrier.setLight(kind == Barrier::Light &&
                   (isGrid || kernel.getTargetAttr().getNewPtx()));
  state.pass(barrier);
}

void BarrierInsertion::visitStep(Operation *op, State &state) {
  Accesses accesses = getAccesses(*op);
  // One barrier may not do: a light one does not settle accesses to global
  // memory, so a barrier of the block may have to follow it.
  while (state.before(accesses) != Barrier::None)
    insertBarrier(OpBuilder(op), op->getLoc(), state.before(accesses), state);
  state.add(accesses, hasSeveralBlocks);
}

/// Goes round a loop until the state at its head is stable, and returns that.
/// Each round places its barriers afresh, so none is left over from a guess.
State BarrierInsertion::visitLoop(Operation *loop, State head,
                                  function_ref<State(const State &)> round) {
  // A loop is visited in each round of the one around it. Starting from scratch
  // each time would double the rounds with every level of nesting.
  if (auto last = heads.find(loop); last != heads.end())
    head.join(last->second);
  DenseSet<Operation *> given;
  loop->walk([&](BarrierOp barrier) { given.insert(barrier); });
  while (head.join(round(head)))
    loop->walk([&](BarrierOp barrier) {
      if (!given.contains(barrier))
        barrier.erase();
    });
  return heads[loop] = head;
}

void BarrierInsertion::visitIf(scf::IfOp op, State &state) {
  std::array<State, 2> ends{visit(op.getThenRegion(), state),
                            visit(op.getElseRegion(), state)};
  // If one arm alone would need a cluster barrier later, it takes one now, so
  // that the other need not pay for it after the join. The likely arm never
  // does that for an unlikely one. A grid's barrier is too slow to take on the
  // chance that it is needed.
  auto isSoleLikely = [&](unsigned arm) {
    return ir::getLikely(op) ==
           (arm == 0 ? ir::Likely::Then : ir::Likely::Else);
  };
  auto shouldSettle = [&](unsigned arm) {
    const State &own = ends[arm], &other = ends[1 - arm];
    return own.isUnsettled() && !isSoleLikely(arm) &&
           (!other.isUnsettled() ||
            (isSoleLikely(1 - arm) && own.hasRemoteAccessesBeyond(other)));
  };
  auto chooseBarrier = [&](unsigned arm) {
    if (ir::endsKernel(op))
      return ends[arm].beforeExit();
    return shouldSettle(arm) ? Barrier::Full : Barrier::None;
  };
  if (isDistributed(op->getBlock()) && getSchedule(op).getCluster())
    for (unsigned arm : {0, 1})
      if (Region &region = op->getRegion(arm); !region.empty())
        insertBarrier(OpBuilder::atBlockTerminator(&region.front()),
                      op.getLoc(), chooseBarrier(arm), ends[arm]);
  state = ends[0];
  state.join(ends[1]);
}

/// A test that reads other blocks needs a barrier before it can run again. That
/// ends the body, so that a loop whose first test fails does not pay for it.
void BarrierInsertion::visitWhile(scf::WhileOp op, State &state) {
  bool settlesBody = getSchedule(op).getCluster() &&
                     llvm::any_of(getAccesses(op.getBefore()), isRemoteShared);
  visitLoop(op, state, [&](const State &head) {
    state = visit(op.getBefore(), head);
    State end = visit(op.getAfter(), state);
    if (settlesBody)
      insertBarrier(OpBuilder::atBlockTerminator(op.getAfterBody()),
                    op.getLoc(), Barrier::Full, end);
    return end;
  });
}

void BarrierInsertion::visitLeader(LeaderOp op, State &state) {
  // An earlier round of a loop may have set it.
  op.setSplitBarrier(false);
  // The other blocks skip the op, and may exit while it runs. Any barrier of
  // the team that its accesses or their exit needs must therefore come first.
  Barrier inside = state.before(getAccesses(op));
  if (inside > Barrier::Block || state.beforeExit() == Barrier::Full) {
    insertBarrier(OpBuilder(op), op.getLoc(),
                  std::max(inside, state.beforeExit()), state);
  } else if (state.hasRemoteAccess) {
    if (llvm::any_of(state.sinceBlockBarrier,
                     [](const Access &access) { return access.remote; }))
      insertBarrier(OpBuilder(op), op.getLoc(), Barrier::Block, state);
    op.setSplitBarrier(true);
    state.hasRemoteAccess = false;
  }
  state.join(visit(op.getRegion(), state));
}

/// Within the op a block orders only its own accesses, but those to global
/// memory may race with what other blocks do before and after it.
void BarrierInsertion::visitEachBlock(EachBlockOp op, State &state) {
  Accesses all = getAccesses(op), global;
  for (const Access &access : all)
    if (!isShared(access))
      global.insert({access.memory, access.kind, /*remote=*/true});
  insertBarrier(OpBuilder(op), op.getLoc(), state.before(global), state);
  // The blocks may take different paths inside. So if another may still be
  // reading shared memory that the op reuses, the team's barrier comes first.
  if (Barrier inside = state.before(all); inside > Barrier::Block)
    insertBarrier(OpBuilder(op), op.getLoc(), inside, state);
  state = visit(op.getRegion(), state);
  state.add(global, hasSeveralBlocks);
}

State BarrierInsertion::visit(Region &region, State state) {
  for (Operation &op : region.getOps()) {
    TypeSwitch<Operation *>(&op)
        .Case([&](BarrierOp op) { state.pass(op); })
        .Case([&](scf::IfOp op) { visitIf(op, state); })
        .Case([&](scf::ForOp op) {
          state = visitLoop(op, state, [&](const State &head) {
            return visit(op.getRegion(), head);
          });
        })
        .Case([&](scf::WhileOp op) { visitWhile(op, state); })
        .Case([&](LeaderOp op) { visitLeader(op, state); })
        .Case([&](EachBlockOp op) { visitEachBlock(op, state); })
        .Default([&](Operation *op) { visitStep(op, state); });
  }
  return state;
}

namespace {
struct InsertBarriersPass
    : simt::impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireAllocated(kernel)))
      return signalPassFailure();

    State state = BarrierInsertion(kernel).visit(kernel.getRegion(), {});
    insertBarrier(OpBuilder::atBlockEnd(kernel.getBody()), kernel.getLoc(),
                  state.beforeExit(), state);
  }
};
} // namespace
