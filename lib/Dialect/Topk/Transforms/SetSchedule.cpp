#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Support/Target.h"

namespace topk::ir {
#define GEN_PASS_DEF_SETSCHEDULEPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
struct SetSchedulePass : ir::impl::SetSchedulePassBase<SetSchedulePass> {
  using Base::Base;

  void runOnOperation() override {
    KernelOp kernel = getOperation();
    auto emitError = [&] { return kernel.emitError(); };

    int limit = sharedBytes;
    if (const Architecture *architecture = findArchitecture(sm);
        architecture && limit == -1)
      limit = architecture->sharedBytes;

    std::optional<Method> chosen = symbolizeMethod(method);
    if (!chosen) {
      emitError() << "there is no method named '" << method << "'";
      return signalPassFailure();
    }

    if (!kernel.getScheduleAttr())
      kernel.setScheduleAttr(ScheduleAttr::getChecked(
          emitError, &getContext(), threads.getValue(), loads.getValue(),
          capacity.getValue(), sortCapacity.getValue(),
          residentBlocks.getValue(), cluster.getValue(),
          rowsPerBlock.getValue(), registers.getValue(),
          hostileEstimates.getValue(), *chosen, grid.getValue(),
          longSorts.getValue(), cpu.getValue()));
    if (!kernel.getScheduleAttr())
      return signalPassFailure();
    bool isForGpu = !kernel.getScheduleAttr().getCpu();
    if (isForGpu && !kernel.getTargetAttr())
      kernel.setTargetAttr(TargetAttr::getChecked(
          emitError, &getContext(), sm.getValue(), limit, newPtx.getValue()));
    if ((isForGpu && !kernel.getTargetAttr()) || failed(kernel.verify()))
      signalPassFailure();
  }
};
} // namespace
