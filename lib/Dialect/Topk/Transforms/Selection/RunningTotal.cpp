#include "RunningTotal.h"

#include "Thresholds.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// The size of a small range, if `op` orders a view of one by index.
static std::optional<int> getBinsByIndex(RunningTotalOp op) {
  auto range = getBaseSet(op.getSource()).getDefiningOp<RangeOp>();
  Block *body = op.getBody();
  if (!range || body->back().getOperand(0) != body->getArgument(1))
    return std::nullopt;
  std::optional<int64_t> size = getConstantIntValue(range.getN());
  if (!size || *size < 1 || *size > kMaxBins)
    return std::nullopt;
  return static_cast<int>(*size);
}

RunningTotal::RunningTotal(Emitter &e, RunningTotalOp op)
    : e(e), op(op), set(e, op.getSource()),
      order(e, op.getRegion(), op.getTies()),
      bins(getBinsByIndex(op).value_or(
          limitBins(e.getSchedule(), /*perThread=*/8))) {
  if (!getBinsByIndex(op)) {
    // The sampled range of merits gets this share of the bins. The rest are for
    // better merits, since those few entries often hold most of the weight.
    constexpr double kSampledShare = 0.625;
    Thresholds range = estimateLower(set, order, e.i32(0));
    depths.emplace(order, range.low, range.high, kSampledShare);
  }
  // Most entries may pass the filters, and a sweep that expects few is slow
  // then.
  sums = set.withoutFilters().sums(
      bins,
      [&](Entry entry) {
        Viewed viewed = set.view(entry);
        return select(viewed.kept, binOf(viewed.entry), -1);
      },
      [&](Entry entry) { return weightOf(set.view(entry).entry); });
  total = search(e.constant(e.getI64Type(), -1)).before;
}

Expr RunningTotal::weightOf(Entry entry) const {
  return e.evaluate(op->getRegion(0), entry.score, entry.index)[1].resize(64);
}

Expr RunningTotal::binOf(Entry entry) const {
  if (!depths)
    return entry.index;
  return roundProduct((*depths)(entry), e.f32(bins - 1));
}

Expr RunningTotal::mayBeIn(Entry entry, Expr first, Expr last) const {
  auto half = [&](Expr x) {
    return e.emit<arith::SIToFPOp>(e.getF32Type(), Value(x)) * e.f32(0.5);
  };
  // An entry is in the nearest bin, and the hundredth covers the rounding here.
  return abs(fma((*depths)(entry), bins - 1, -half(first + last))) <=
         half(last - first) + e.f32(0.51);
}

/// Each round takes the range of the ranks that are left, and keeps the part of
/// it in which the target is reached. Returns the last rank, and its total.
Exprs RunningTotal::narrow(const SetExpr &bin, const Found &found,
                           Expr target) const {
  constexpr int kDigitBits = 8;
  auto enclose = [&](const SetExpr &left, Expr before, Expr inside) -> Exprs {
    SetExpr ranks = left.map([&](Entry entry) { return order.rank(entry); });
    return {ranks.reduce(Combiner::UMin), ranks.reduce(Combiner::UMax), before,
            inside};
  };
  Exprs last = e.loopWhile(
      enclose(bin, found.before, found.inside),
      [](const Exprs &state) { return state[0] < state[1]; },
      [&](const Exprs &state) {
        Expr low = state[0], spread = state[1] - low, before = state[2];
        Expr shift = bitWidth(spread >> kDigitBits);
        auto digitOf = [&](Entry entry) {
          Expr offset = order.rank(entry) - low;
          return select(offset <= spread, (offset >> shift).resize(32), -1);
        };
        Found next = bin.sums(1 << kDigitBits, digitOf,
                              [&](Entry entry) { return weightOf(entry); })
                         .search(target - before);
        return enclose(
            bin.filter([&](Entry entry) { return digitOf(entry) == next.bin; }),
            before + next.before, next.inside);
      });
  return {last[0], last[2] + last[3]};
}

RunningTotal::Place RunningTotal::find(const SetExpr &near, Expr target) const {
  Found found = search(target);
  if (hasExactBins())
    return {set.at(found.bin).entry.score,
            e.emit<RankOp>(found.bin, found.bin, order.getTies()),
            found.before + found.inside};
  SetExpr bin =
      near.filter([&](Entry entry) { return binOf(entry) == found.bin; });
  Exprs place = narrow(bin, found, target);
  return {bin.scoreAt(order.indexOf(place[0])), place[0], place[1]};
}
