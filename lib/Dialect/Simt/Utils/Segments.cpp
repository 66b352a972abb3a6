#include "topk/Dialect/Simt/Utils/Segments.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// The reads that a lane keeps in flight.
constexpr int64_t kDepth = 8;
/// The shares decide the order of the fold, so no team may change their number.
constexpr int kMaxShares = 32;

Segments::Segments(Emitter &e, ir::SegmentsOp op)
    : e(e), op(op), source(e, op.getSource()), size(op.getSize()),
      laneCount(std::min<int>(
          llvm::PowerOf2Ceil(llvm::divideCeil(size, kDepth)), kMaxShares)),
      begin(signedMax(e(op.getFrom()), 0)),
      end(signedMax(e(op.getTo()), begin)) {}

Expr Segments::combine(Expr a, Expr b) const {
  return e.evaluate(op.getRegion(), a, b)[0];
}

Expr Segments::foldShare(Expr segment, Expr lane, int64_t unrolled) const {
  int64_t share = llvm::divideCeilSigned(size, laneCount);
  unrolled = std::min(unrolled, share);
  Expr first = begin + segment * size;
  // Lanes take turns in global memory, so that their loads coalesce. Otherwise
  // they take runs, which a table gives up in wide loads.
  auto offsetOf = [&](Expr i) {
    return source.window ? i * laneCount + lane : lane * share + i;
  };
  auto foldBatch = [&](const Exprs &state) -> Exprs {
    SmallVector<Viewed> batch;
    for (int64_t i = 0; i < unrolled; ++i) {
      Expr offset = offsetOf(state[0] + i), index = first + offset;
      batch.push_back(source.readIf(
          (state[0] + i < share) & (offset < size) & (index < end), index));
    }
    Expr total = state[1];
    for (const Viewed &viewed : batch)
      total = select(viewed.kept, combine(total, viewed.entry.score), total);
    return {state[0] + unrolled, total};
  };
  Exprs initial{e.i32(0), e(op.getIdentity())};
  if (unrolled == share)
    return foldBatch(initial)[1];
  return e.loopWhile(
      initial,
      [&](const Exprs &state) {
        return (state[0] < share) & (first + offsetOf(state[0]) < end);
      },
      foldBatch)[1];
}

Expr Segments::foldTogether(const Thread &thread, Expr segment) const {
  Expr total = foldShare(segment, thread.lane() & (laneCount - 1), kDepth);
  for (int distance = 1; distance < laneCount; distance *= 2)
    total = combine(
        total,
        thread.exchange(total.bits(), distance).bitcast(total.getType()));
  return total;
}

Expr Segments::foldShares(Expr segment, Expr firstLane, int lanes) const {
  if (lanes == 1)
    return foldShare(segment, firstLane, /*unrolled=*/1);
  // A loop over the two halves keeps the code to one copy of a share.
  return e.loopWhile(
      {e.i32(0), e(op.getIdentity())},
      [&](const Exprs &state) { return state[0] < lanes; },
      [&](const Exprs &state) -> Exprs {
        Expr half = foldShares(segment, firstLane + state[0], lanes / 2);
        return {state[0] + lanes / 2,
                select(state[0] == 0, half, combine(state[1], half))};
      })[1];
}

Expr Segments::foldAlone(Expr segment) const {
  return foldShares(segment, e.i32(0), laneCount);
}
