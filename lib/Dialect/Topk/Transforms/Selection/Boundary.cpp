// Any map to bins that keeps the order is exact, so the bins can follow the
// sampled range of the merits rather than their bits. A merit goes linearly to
// a *depth*, which is 1 at the range's low end and about 3/4 at its high end.
// The bin is the depth's fourth power: bins are then finest at the low end,
// where candidates crowd, and reach well past the best merit that was sampled.

#include "Boundary.h"

#include <cfloat>

using namespace mlir;
using namespace topk::ir;

Boundary::Boundary(const Order &order, const Candidates &candidates, Expr n)
    : order(order), candidates(candidates.set) {
  fitBins(candidates.low, candidates.high);
  Found found =
      candidates.set.sums(kMaxBins, [&](Entry entry) { return binOf(entry); })
          .search(n);
  bin = found.bin;
  needed = n - found.before;
}

void Boundary::fitBins(Expr low, Expr high) {
  Emitter &e = low.getEmitter();
  // This is about 0.25 / (high - low): subtracting floats' bits divides them.
  Expr slope = (e.f32(0.25).bits() - (high - low).bits() + e.f32(1).bits())
                   .bitcast(e.getF32Type());
  Expr top = fma(low, slope, 1);
  // The range is only an estimate, and may be empty, infinite or NaN.
  Expr isUsable = (high > low) & (slope > 0) & (abs(top) <= e.f32(FLT_MAX));
  scale = select(isUsable, -slope, -1);
  offset = select(isUsable, top, 1);
}

Expr Boundary::binOf(Entry entry) const {
  Expr depth = fma(order.merit(entry).toFloat32(), scale, offset);
  // Whichever of the two comes first turns a NaN into its bound.
  depth = order.isNanBest() ? min(max(depth, 0), 1) : max(min(depth, 1), 0);
  Expr square = depth * depth;
  // Adding 2^23 leaves the nearest integer in the low bits.
  return fma(square * (kMaxBins - 1), square, 1 << 23).bits() & (kMaxBins - 1);
}

SetExpr Boundary::getWinners() const {
  return candidates.filter([&](Entry entry) { return binOf(entry) < bin; });
}

SetExpr Boundary::getUndecided() const {
  return candidates.filter([&](Entry entry) { return binOf(entry) == bin; })
      .compact(kMaxBins);
}

SetExpr Boundary::getShortlist() const {
  return candidates.filter([&](Entry entry) { return binOf(entry) <= bin; });
}
