#include "Depths.h"

#include <cfloat>

using namespace mlir;
using namespace topk;
using namespace topk::ir;

Depths::Depths(const Order &order, Expr low, Expr high, double share)
    : order(order) {
  Emitter &e = low.getEmitter();
  // This is about share / (high - low): subtracting floats' bits divides them.
  Expr slope = (e.f32(share).bits() - (high - low).bits() + e.f32(1).bits())
                   .bitcast(e.getF32Type());
  Expr top = fma(low, slope, 1);
  Expr isUsable = (high > low) & (slope > 0) & (abs(top) <= e.f32(FLT_MAX));
  slope = select(isUsable, slope, 1);
  top = select(isUsable, top, 1);
  scale = order.isNanBest() ? -slope : slope;
  offset = order.isNanBest() ? top : top.like(1) - top;
}

Expr Depths::operator()(Entry entry) const {
  // A GPU clamps to [0, 1] for free, and takes NaN to 0. Where NaN is the worst
  // merit, the clamped value is therefore 1 - depth.
  Expr clamped =
      min(max(fma(order.merit(entry).toFloat32(), scale, offset), 0), 1);
  return order.isNanBest() ? clamped : clamped.like(1) - clamped;
}

Expr ir::roundProduct(Expr a, Expr b) {
  // Adding 2^23 leaves the nearest integer in the low bits.
  return fma(a, b, 1 << 23).bits() & (kMaxBins - 1);
}

int ir::limitBins(ScheduleAttr schedule, int perThread) {
  if (!schedule)
    return kMaxBins;
  // A CPU's thread clears and searches bins about as fast as a warp for each
  // of its loads.
  constexpr int kThreadsPerLoad = 32;
  int threads = schedule.getCpu() ? kThreadsPerLoad * schedule.getLoads()
                                  : schedule.getThreads();
  return std::min(perThread * threads, kMaxBins);
}
