#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace topk::simt {
#define GEN_PASS_DEF_HOISTCLEARSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Whether `clear` is the first thing that happens to its array.
static bool initializes(ClearOp clear, AllocOp alloc) {
  Block *block = alloc->getBlock();
  return clear->getBlock() == block &&
         llvm::none_of(alloc->getUsers(), [&](Operation *user) {
           return block->findAncestorOpInBlock(*user)->isBeforeInBlock(clear);
         });
}

namespace {
struct HoistClearsPass : simt::impl::HoistClearsPassBase<HoistClearsPass> {
  void runOnOperation() override {
    // All are chosen before any moves, since after each move MLIR would number
    // the block's ops again to tell which comes first.
    SmallVector<std::pair<AllocOp, ClearOp>> hoisted;
    getOperation().walk([&](ClearOp clear) {
      auto alloc = clear.getArray().getDefiningOp<AllocOp>();
      if (alloc && alloc.getType().isShared() && !alloc.getOffset() &&
          initializes(clear, alloc))
        hoisted.emplace_back(alloc, clear);
    });
    for (auto [alloc, clear] : llvm::reverse(hoisted)) {
      Block *block = getLikelyScope(alloc->getBlock());
      alloc->moveBefore(block, block->begin());
      clear->moveAfter(alloc);
    }
  }
};
} // namespace
