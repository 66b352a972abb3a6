// A guess from indices that are likely to win, such as the last step's winners.
//
// If k distinct entries reach a score, so does the k-th best. The lowest of the
// hinted scores is therefore a safe threshold, but one stale index makes it far
// too low, so it only ever raises the sample's. An index that is given twice
// can make it too high, which the selection recovers from as from any guess.

#include "Selection.h"

using namespace topk;
using namespace topk::dsl;

Estimate programs::applyHint(const Selection &s, Matrix<Int> hint,
                             Estimate guess) {
  const auto &[all, begin, end] = s.window;
  auto [given, from, to] = hint.load(row(), 0, s.k);
  UInt lowest = minimum(given.map([&](Entry<Int> e) {
    Int column =
        int64(e.score) + (s.options.relativeIndices ? begin : int32(0));
    Float merit = float32(s.merit(s.entryAt(int32(column))));
    return select(column >= begin && column < end, key(merit, NanOrder::Low),
                  0);
  }));
  // The threshold lies just below, as the hinted entries must beat it.
  Float bar = scoreOf(max(lowest, 1) - 1);
  Bool raises = to == s.k && bar > guess.threshold;
  return {select(raises, bar, guess.threshold),
          select(raises, max(bar, guess.low), guess.low), guess.high};
}
