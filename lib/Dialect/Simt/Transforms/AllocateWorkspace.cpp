#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Support/KernelABI.h"

namespace topk::simt {
#define GEN_PASS_DEF_ALLOCATEWORKSPACEPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

namespace {
struct AllocateWorkspacePass
    : simt::impl::AllocateWorkspacePassBase<AllocateWorkspacePass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireSchedule(kernel)) || failed(requireExpanded(kernel)))
      return signalPassFailure();

    SmallVector<AllocOp> arrays;
    for (bool zeroed : {true, false})
      kernel.walk([&](AllocOp op) {
        if (!op.getType().isShared() && op.getZeroed() == zeroed)
          arrays.push_back(op);
      });

    WorkspaceSize taken = getWorkspaceSize(kernel);
    for (AllocOp op : arrays) {
      bool isPerSlot = op.getType().getMemory() == Memory::Slots;
      int32_t &end = isPerSlot ? taken.slotBytes : taken.bytes;
      op.setOffset(end);
      end += static_cast<int32_t>(llvm::alignTo(
          op.getType().getBytes(), isPerSlot ? 1 : WorkspaceSize::kAlignment));
    }
  }
};
} // namespace
