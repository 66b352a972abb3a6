// The best merit that was sampled has a depth of about 3/4, and a bin is the
// depth's fourth power, scaled to the number of bins. Bins are then finest at
// the worst merits, where candidates crowd, and also cover merits well above
// the best that was sampled.

#include "Boundary.h"

using namespace mlir;
using namespace topk::ir;

Boundary::Boundary(const Order &order, const Candidates &candidates, Expr n)
    : depths(order, candidates.low, candidates.high, /*share=*/0.25),
      candidates(candidates.set) {
  Found found =
      candidates.set.sums(kMaxBins, [&](Entry entry) { return binOf(entry); })
          .search(n);
  bin = found.bin;
  needed = n - found.before;
}

Expr Boundary::binOf(Entry entry) const {
  Expr depth = depths(entry), square = depth * depth;
  return roundProduct(square * (kMaxBins - 1), square);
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
