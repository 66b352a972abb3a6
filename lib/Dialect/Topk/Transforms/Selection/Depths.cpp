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
  scale = select(isUsable, -slope, -1);
  offset = select(isUsable, top, 1);
}

Expr Depths::operator()(Entry entry) const {
  Expr depth = fma(order.merit(entry).toFloat32(), scale, offset);
  // Whichever of the two comes first turns a NaN into its bound.
  return order.isNanBest() ? min(max(depth, 0), 1) : max(min(depth, 1), 0);
}

Expr ir::roundProduct(Expr a, Expr b) {
  // Adding 2^23 leaves the nearest integer in the low bits.
  return fma(a, b, 1 << 23).bits() & (kMaxBins - 1);
}

int ir::limitBins(Operation *op, int perThread) {
  ScheduleAttr schedule = op->getParentOfType<KernelOp>().getScheduleAttr();
  return schedule ? std::min(perThread * schedule.getThreads(), kMaxBins)
                  : kMaxBins;
}
