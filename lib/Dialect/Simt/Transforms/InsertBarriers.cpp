// Follows the kernel's control flow with the accesses that no barrier has yet
// settled, and inserts one before each step that conflicts with them.

#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk::simt {
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using Accesses = SmallVector<Access>;
using Kind = Access::Kind;

static bool isShared(const Access &access) {
  return isa<ArrayType>(access.memory.getType());
}

static bool overlap(Value a, Value b) {
  auto x = a.getDefiningOp<AllocOp>(), y = b.getDefiningOp<AllocOp>();
  return x && y && *x.getOffset() < *y.getOffset() + y.getType().getBytes() &&
         *y.getOffset() < *x.getOffset() + x.getType().getBytes();
}

static bool conflict(const Access &a, const Access &b) {
  if (a.memory == b.memory)
    return a.kind != b.kind || a.kind == Kind::Write;
  return overlap(a.memory, b.memory) &&
         (a.kind != Kind::Read || b.kind != Kind::Read);
}

/// Whether all accesses to `memory` commute, as those to most matrices do.
static bool isRaceFree(Value memory) {
  Accesses all;
  for (Operation *user : memory.getUsers())
    if (auto op = dyn_cast<AccessOpInterface>(user))
      all.push_back(op.getAccess());
  return llvm::none_of(all, [&](const Access &a) { return conflict(a, all[0]); });
}

/// Adds to `into` those that it lacks, and returns whether there were any.
static bool merge(Accesses &into, ArrayRef<Access> accesses) {
  size_t before = into.size();
  for (const Access &access : accesses)
    if (!llvm::is_contained(into, access))
      into.push_back(access);
  return into.size() != before;
}

static Accesses getAccesses(Operation *root) {
  Accesses accesses;
  root->walk([&](AccessOpInterface op) {
    Access access = op.getAccess();
    if (!isShared(access)) {
      if (isRaceFree(access.memory))
        return;
      access.remote = runsOnCluster(op->getBlock());
    }
    merge(accesses, access);
  });
  return accesses;
}

namespace {
/// What may be unsettled at a point, on any path that leads to it.
struct State {
  Accesses sinceBlockBarrier;
  Accesses sinceClusterBarrier;
  bool blocksMayNotHaveStarted = true;

  /// Returns whether it changed.
  bool join(const State &other) {
    bool changed = other.blocksMayNotHaveStarted && !blocksMayNotHaveStarted;
    blocksMayNotHaveStarted |= other.blocksMayNotHaveStarted;
    changed |= merge(sinceBlockBarrier, other.sinceBlockBarrier);
    changed |= merge(sinceClusterBarrier, other.sinceClusterBarrier);
    return changed;
  }

  void pass(Scope barrier) {
    sinceBlockBarrier.clear();
    if (barrier == Scope::Cluster)
      *this = {.blocksMayNotHaveStarted = false};
  }

  bool hasRemote() const {
    return llvm::any_of(sinceClusterBarrier,
                        [](const Access &access) { return access.remote; });
  }

  bool needsClusterBarrier(const Access &next) const {
    if (next.remote && isShared(next) && blocksMayNotHaveStarted)
      return true;
    return llvm::any_of(sinceClusterBarrier, [&](const Access &earlier) {
      return (earlier.remote || next.remote) && conflict(earlier, next);
    });
  }

  bool needsBlockBarrier(const Access &next) const {
    return llvm::any_of(sinceBlockBarrier, [&](const Access &earlier) {
      return conflict(earlier, next);
    });
  }
};
} // namespace

/// A light barrier becomes a full one if it has more to order.
static void passBarrier(BarrierOp barrier, State &state) {
  if (llvm::any_of(state.sinceClusterBarrier, [](const Access &access) {
        return !isShared(access) || access.remote;
      }))
    barrier.setLight(false);
  state.pass(barrier.getScope());
}

static void insertBarrier(OpBuilder builder, Location loc, Scope scope,
                          State &state) {
  auto barrier = BarrierOp::create(builder, loc, scope);
  // An earlier round of a loop's analysis may have left a narrower one here.
  if (auto previous = dyn_cast_or_null<BarrierOp>(barrier->getPrevNode()))
    previous.erase();
  barrier.setLight(
      scope == Scope::Cluster &&
      barrier->getParentOfType<ir::KernelOp>().getTargetAttr().getSharedFences());
  passBarrier(barrier, state);
}

static void settleCluster(Operation *op, ArrayRef<Access> accesses,
                          State &state) {
  if (llvm::any_of(accesses, [&](const Access &access) {
        return state.needsClusterBarrier(access);
      }))
    insertBarrier(OpBuilder(op), op->getLoc(), Scope::Cluster, state);
}

static void visitStep(Operation *op, State &state) {
  Accesses accesses = getAccesses(op);
  settleCluster(op, accesses, state);
  if (llvm::any_of(accesses, [&](const Access &access) {
        return state.needsBlockBarrier(access);
      }))
    insertBarrier(OpBuilder(op), op->getLoc(), Scope::Block, state);
  merge(state.sinceBlockBarrier, accesses);
  merge(state.sinceClusterBarrier, accesses);
}

static State visit(Region &region, State state);

static void visitIf(scf::IfOp op, State &state) {
  std::array<State, 2> ends{visit(op.getThenRegion(), state),
                            visit(op.getElseRegion(), state)};
  // If one branch alone leaves remote accesses, it settles them, so that the
  // other need not pay for a barrier after the join.
  if (ends[0].hasRemote() != ends[1].hasRemote() &&
      runsOnCluster(op->getBlock())) {
    unsigned branch = ends[0].hasRemote() ? 0 : 1;
    if (Region &region = op->getRegion(branch); !region.empty())
      insertBarrier(OpBuilder::atBlockTerminator(&region.front()), op.getLoc(),
                    Scope::Cluster, ends[branch]);
  }
  state = ends[0];
  state.join(ends[1]);
}

static State visit(Region &region, State state) {
  for (Operation &op : region.getOps()) {
    TypeSwitch<Operation *>(&op)
        .Case([&](BarrierOp op) { passBarrier(op, state); })
        .Case([&](scf::IfOp op) { visitIf(op, state); })
        .Case([&](scf::ForOp op) {
          while (state.join(visit(op.getRegion(), state)))
            ;
        })
        .Case([&](scf::WhileOp op) {
          State head = state;
          do
            state = visit(op.getBefore(), head);
          while (head.join(visit(op.getAfter(), state)));
        })
        .Case([&](LeaderOp op) {
          // The other blocks could not join a barrier inside.
          settleCluster(op, getAccesses(op), state);
          state.join(visit(op.getRegion(), state));
        })
        .Default([&](Operation *op) { visitStep(op, state); });
  }
  return state;
}

namespace {
struct InsertBarriersPass
    : simt::impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireAbsent<StreamOp>(kernel, "simt-expand-streams")) ||
        failed(requireAllocated(kernel)))
      return signalPassFailure();

    State state = visit(kernel.getRegion(), {});
    if (llvm::any_of(state.sinceClusterBarrier, [](const Access &access) {
          return access.remote && isShared(access);
        }))
      insertBarrier(OpBuilder::atBlockEnd(kernel.getBody()), kernel.getLoc(),
                    Scope::Cluster, state);
  }
};
} // namespace
