#include "topk/Dialect/Simt/Utils/Segments.h"

#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// The reads that a lane keeps in flight.
constexpr int64_t kDepth = 8;
/// The shares decide the order of the fold, so no team may change their number.
constexpr int kMaxShares = 32;

/// One lane for each `kDepth` indices, rounded up to a power of two.
static Expr countLanes(Expr size) {
  Expr wanted = min((size + (kDepth - 1)) / kDepth, kMaxShares);
  return size.like(1) << bitWidth(wanted - 1);
}

// With a constant size, all that depends on it alone folds as it is emitted.
Segments::Segments(Emitter &e, ir::SegmentsOp op)
    : e(e), op(op), source(e, op.getSource()),
      indices(op.getSize() ? e.i32(*op.getSize())
                           : signedMax(e(op.getDynamicSize()), 1)),
      laneCount(countLanes(indices)),
      share((indices + (laneCount - 1)) / laneCount),
      laneBound(getConstantIntValue(Value(laneCount)).value_or(kMaxShares)),
      begin(signedMax(e(op.getFrom()), 0)),
      end(signedMax(e(op.getTo()), begin)) {}

Expr Segments::combine(Expr a, Expr b) const {
  return e.evaluate(op.getRegion(), a, b)[0];
}

Expr Segments::fold(Expr total, ArrayRef<Viewed> entries) const {
  for (const Viewed &viewed : entries)
    total = select(viewed.kept, combine(total, viewed.entry.score), total);
  return total;
}

Expr Segments::foldShare(Expr segment, Expr lane, int64_t unrolled) const {
  std::optional<int64_t> knownShare = getConstantIntValue(Value(share));
  unrolled = std::min(unrolled, knownShare.value_or(unrolled));
  Expr first = begin + segment * indices;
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
          (state[0] + i < share) & (offset < indices) & (index < end), index));
    }
    return {state[0] + unrolled, fold(state[1], batch)};
  };
  Exprs initial{e.i32(0), e(op.getIdentity())};
  if (unrolled == knownShare)
    return foldBatch(initial)[1];
  return e.loopWhile(
      initial,
      [&](const Exprs &state) {
        return (state[0] < share) & (first + offsetOf(state[0]) < end);
      },
      foldBatch)[1];
}

Expr Segments::foldLanes(const Thread &thread, Expr total, Expr lanes) const {
  int64_t most = getConstantIntValue(Value(lanes)).value_or(laneBound);
  for (int distance = 1; distance < most; distance *= 2) {
    Expr other =
        thread.exchange(total.bits(), distance).bitcast(total.getType());
    total = select(lanes > distance, combine(total, other), total);
  }
  return total;
}

Expr Segments::foldTogether(const Thread &thread, Expr segment) const {
  return foldLanes(thread,
                   foldShare(segment, thread.lane() & (laneCount - 1), kDepth),
                   laneCount);
}

std::optional<Runs> Segments::findRuns() const {
  std::optional<Runs> runs = Runs::of(source);
  if (!runs || !op.getSize() || !isZeroInteger(Value(begin)) ||
      getConstantIntValue(Value(end)) != source.knownSize())
    return std::nullopt;
  int64_t size = *op.getSize(), length = runs->length();
  if (*source.knownSize() % size != 0 || size % length != 0 ||
      !llvm::isPowerOf2_64(size / length))
    return std::nullopt;
  // Otherwise a run must be whole shares, as `foldTogether` has them.
  return ir::foldsInAnyOrder(op) ||
                 (size % laneBound == 0 && size / length <= laneBound)
             ? runs
             : std::nullopt;
}

Expr Segments::foldRuns(const Thread &thread, const Runs &runs) const {
  SmallVector<Viewed> entries = runs.read(thread, source);
  size_t perShare =
      ir::foldsInAnyOrder(op) ? entries.size() : *op.getSize() / laneBound;
  Exprs totals;
  for (size_t first = 0; first < entries.size(); first += perShare)
    totals.push_back(
        fold(e(op.getIdentity()), ArrayRef(entries).slice(first, perShare)));
  for (size_t distance = 1; distance < totals.size(); distance *= 2)
    for (size_t i = 0; i < totals.size(); i += 2 * distance)
      totals[i] = combine(totals[i], totals[i + distance]);
  return foldLanes(thread, totals.front(), indices / runs.length());
}

Expr Segments::foldShares(Expr segment, Expr firstLane, int lanes) const {
  if (lanes == 1)
    return foldShare(segment, firstLane, /*unrolled=*/1);
  // A loop over the two halves keeps the code to one copy of a share.
  return e.loopWhile(
      {e.i32(0), e(op.getIdentity())},
      [&](const Exprs &state) {
        Expr isUsed =
            (laneCount == laneBound) | (firstLane + state[0] < laneCount);
        return (state[0] < lanes) & isUsed;
      },
      [&](const Exprs &state) -> Exprs {
        Expr half = foldShares(segment, firstLane + state[0], lanes / 2);
        return {state[0] + lanes / 2,
                select(state[0] == 0, half, combine(state[1], half))};
      })[1];
}

Expr Segments::foldAlone(Expr segment) const {
  return foldShares(segment, e.i32(0), static_cast<int>(laneBound));
}
