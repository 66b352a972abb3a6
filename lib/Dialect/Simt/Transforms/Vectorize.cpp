#include "Vectorize/Batch.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Scalars.h"
#include "topk/Support/Schedule.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace topk::simt {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Up to so many ops, a mask would add much to a batch's time, and the
/// registers can hold a wide batch.
constexpr int kMostOpsIfShort = 32;
/// Off the likely path, a longer body is not worth its vectors' code.
constexpr int kMostOpsIfCold = 48;

/// Whether each round starts by loading its own column of a row.
static bool streamsRow(SimdLoopOp loop) {
  auto loads = loop.getOps<GlobalLoadOp>();
  return !loads.empty() &&
         (*loads.begin()).getColumn() == loop.getBody()->getArgument(0);
}

static void vectorize(SimdLoopOp loop) {
  Emitter e(loop);
  Expr begin = e(loop.getBegin()), end = max(e(loop.getEnd()), begin);
  int ops = countVectorOps(*loop.getBody());
  bool isLikely = isHot(loop->getParentOfType<StepOp>()->getBlock());
  std::optional<Accumulators> accumulators;
  if (isLikely || (streamsRow(loop) && ops <= kMostOpsIfCold))
    accumulators = Accumulators::find(loop);
  if (!accumulators) {
    e.loop(begin, end, 1, [&](Expr i) { e.evaluate(loop.getRegion(), i); });
    return loop.erase();
  }

  auto emitLoop = [&](int width, Expr from, Expr to, bool isWhole) {
    e.when(from != to, [&] {
      accumulators->around(e, width, [&](const Accumulators::Copies &copies) {
        e.loop(from, to, width, [&](Expr first) {
          emitBatch(loop, copies, width, first,
                    isWhole ? std::nullopt : std::optional(to - first));
        });
      });
    });
  };
  if (isLikely && ops <= kMostOpsIfShort) {
    // Only a row is long enough to fill wide batches.
    int lanes =
        kSimdLanes * (streamsRow(loop) ? getSchedule(loop).getLoads() : 1);
    Expr rest = begin + ((end - begin) & -lanes);
    emitLoop(lanes, std::exchange(begin, rest), rest, /*isWhole=*/true);
  }
  emitLoop(kSimdLanes, begin, end, /*isWhole=*/false);
  loop.erase();
}

namespace {
struct VectorizePass : simt::impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireConverted(kernel)) ||
        failed(requireAbsent<SweepOp>(kernel, "simt-materialize-buffers")) ||
        failed(requireAbsent<StreamOp>(kernel, "simt-expand-streams")) ||
        failed(requireAbsent<ir::ElementOp, ir::FindOp, MayFindOp>(
            kernel, "simt-expand-tables")))
      return signalPassFailure();
    if (!kernel.getScheduleAttr().getCpu())
      return;
    expandScalarOps(kernel);
    kernel.walk(vectorize);
  }
};
} // namespace
