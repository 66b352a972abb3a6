// A barrier of several blocks is a word in global memory. The first block adds
// 2^31 less the number of the others, and each of those adds 1. The word's top
// bit therefore flips when the last one arrives, and its other bits are as they
// were, ready for the next barrier.
//
// A team's word is in the workspace, which may hold anything at the launch. Its
// first block clears it, and the others learn of that from one barrier of the
// whole grid, on the word that the driver gives each cooperative launch. Such a
// launch has all of its blocks resident at once, so no wait can be endless.

#include "Grid.h"

#include "../Common/Structure.h"
#include "topk/Dialect/Simt/Utils/Team.h"
#include "topk/Support/KernelABI.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

constexpr int kWordBytes = 4;

namespace {
/// The word of a barrier, as one thread of a block uses it.
class BarrierWord {
public:
  explicit BarrierWord(Expr address)
      : e(address.getEmitter()),
        pointer(LLVM::IntToPtrOp::create(
            e,
            LLVM::LLVMPointerType::get(
                e.getContext(),
                static_cast<unsigned>(NVVM::NVVMMemorySpace::Global)),
            Value(address))) {}

  /// A fence to put before `arrive`. Whoever sees that arrival then also sees
  /// what the block's threads wrote before their last block-wide barrier.
  void release() const {
    LLVM::FenceOp::create(e, LLVM::AtomicOrdering::release, kScope);
  }

  /// Returns the word's old value, for `wait`.
  Expr arrive(Expr block, Expr blocks) const {
    Expr amount = select(block == 0, e.i32(INT32_MIN) - (blocks - 1), 1);
    return e(LLVM::AtomicRMWOp::create(e, LLVM::AtomicBinOp::add, pointer,
                                       amount, LLVM::AtomicOrdering::monotonic,
                                       kScope));
  }

  void wait(Expr old) const {
    auto isIncomplete = [&](const Exprs &) {
      auto now = LLVM::LoadOp::create(e, e.getI32Type(), pointer, kWordBytes);
      now.setOrdering(LLVM::AtomicOrdering::acquire);
      now.setSyncscope(kScope);
      return ~signedLess(e(now) ^ old, 0);
    };
    e.loopWhile({}, isIncomplete, [](const Exprs &) { return Exprs(); });
  }

private:
  static constexpr StringRef kScope = "device";

  Emitter &e;
  Value pointer;
};

class GridBarriers {
public:
  /// Emits the start of a block, just before `assign`.
  GridBarriers(AssignOp assign, Value workspace, int zeroedBytes);

  void lower(BarrierOp op);

private:
  /// The driver passes its memory's address in two registers. The barrier is
  /// the second word there, as in CUDA's cooperative groups.
  BarrierWord getDriversWord() {
    Expr high = e(NVVM::EnvReg1Op::create(e, e.getI32Type())),
         low = e(NVVM::EnvReg2Op::create(e, e.getI32Type()));
    return BarrierWord(((high.resize(64) << 32) | low.resize(64)) + kWordBytes);
  }

  void onFirstThread(Expr condition, Emitter::Body body) {
    Team(e).step([&](const Thread &thread) {
      e.when((thread.id == 0) & condition, body);
    });
  }

  Emitter e;
  Value workspace;
  Expr block, blocks, row;
  /// What the driver's word was when the block arrived, and whether it has yet
  /// to see that change.
  Variable atStart, mustWait;
};
} // namespace

GridBarriers::GridBarriers(AssignOp assign, Value workspace, int zeroedBytes)
    : e(assign), workspace(workspace), block(e(assign.getBlock())),
      blocks(e(assign.getBlocks())), row(e(assign.getRow())), atStart(e.i32(0)),
      mustWait((blocks > 1).resize(32)) {
  Team team(e);
  Expr all = e.emit<GridBlocksOp>(), rows = e.emit<LaunchRowsOp>();
  Expr clears = (block == 0) & (row < rows);
  team.forEach(0, select(clears, e.i32(zeroedBytes / kWordBytes), 0),
               [&](Expr column) {
                 GlobalStoreOp::create(e, e.i32(0), workspace, row, column,
                                       /*exclusive=*/false);
               });
  team.barrier();
  // With one block for each row, the launch need not be cooperative.
  onFirstThread(all > rows, [&] {
    BarrierWord word = getDriversWord();
    e.when(clears & (blocks > 1), [&] { word.release(); });
    atStart.set(word.arrive(e.emit<GridBlockOp>(), all));
  });
}

void GridBarriers::lower(BarrierOp op) {
  e.moveTo(op);
  if (op.getLight()) {
    onFirstThread(mustWait.get() != 0,
                  [&] { getDriversWord().wait(atStart.get()); });
    mustWait.set(e.i32(0));
  } else {
    Team(e).barrier();
    onFirstThread(blocks > 1, [&] {
      BarrierWord word(e.emit<AddressOp>(workspace, row, e.i32(0)));
      word.release();
      word.wait(word.arrive(block, blocks));
    });
  }
  Team(e).barrier();
  op.erase();
}

void simt::lowerWorkspace(ir::KernelOp kernel) {
  if (getWorkspaceSize(kernel) == WorkspaceSize{})
    return;
  auto [workspace, zeroedBytes] = bindWorkspace(kernel);
  if (!kernel.getScheduleAttr().getGrid())
    return;
  SmallVector<BarrierOp> barriers;
  kernel.walk([&](BarrierOp barrier) {
    if (barrier.getScope() == Scope::Team)
      barriers.push_back(barrier);
  });
  GridBarriers grid(*kernel.getOps<AssignOp>().begin(), workspace, zeroedBytes);
  for (BarrierOp barrier : barriers)
    grid.lower(barrier);
}
