// A whole row's boundary may lie anywhere in the range of its merits, so its
// bins are of equal width. Candidates that a threshold has picked crowd at
// their worst merits. For those a bin is the depth's fourth power, scaled to
// the number of bins, and the best merit that was sampled has a depth of about
// 3/4. Bins are then finest where they are needed, and also cover merits well
// above that one.

#include "Boundary.h"

#include "Narrowing.h"

using namespace mlir;
using namespace topk::ir;

Boundary::Boundary(const Selection &selection, const Candidates &candidates,
                   Places places)
    : order(selection.order), candidates(candidates.set),
      isWholeRow(candidates.isWholeRow),
      bins(limitBins(places.last.getEmitter().getSchedule(), /*perThread=*/8)),
      depths(selection.order, candidates.low, candidates.high,
             isWholeRow ? 0.75 : 0.25) {
  Expr n = places.getFirst() - candidates.above;
  SumsExpr sums =
      candidates.set.sums(bins, [&](Entry entry) { return binOf(entry); });
  Found found = sums.search(n);
  if (places.kind == Places::Kind::Two) {
    Found last = sums.search(n + 1);
    lastBin = last.bin;
    found.inside = last.before + last.inside - found.before;
  }
  bin = found.bin;
  needed = n - found.before;
  // Other candidates are on the chip, where radix rounds are quick.
  ScheduleAttr schedule = n.getEmitter().getSchedule();
  crowded = isWholeRow
                ? found.inside > std::clamp<int>(schedule.getCapacity(),
                                                 kMaxDirectEntries, kMaxBins)
                : n.getEmitter().boolean(false);
  if (selection.trace)
    n.getEmitter().when(candidates.isFirstPass &
                            (found.inside > kMaxDirectEntries),
                        [&] { selection.note(SelectPath::Refined); });
}

Expr Boundary::binOf(Entry entry) const {
  Expr depth = depths(entry), square = depth * depth;
  return (isWholeRow ? roundProduct(depth, depth.like(bins - 1))
                     : roundProduct(square * (bins - 1), square)) &
         (bins - 1);
}

SetExpr Boundary::getWinners() const {
  return candidates.filter([&](Entry entry) { return binOf(entry) < bin; });
}

SetExpr Boundary::getInBin() const {
  return candidates.filter([&](Entry entry) {
    return lastBin ? binOf(entry) - bin <= *lastBin - bin : binOf(entry) == bin;
  });
}

SetExpr Boundary::getUndecided() const { return getInBin().compact(kMaxBins); }

Expr Boundary::findBound() const {
  return ir::findBound(getInBin(), order, needed);
}

SetExpr Boundary::getShortlist() const {
  return candidates.filter([&](Entry entry) { return binOf(entry) <= bin; });
}
