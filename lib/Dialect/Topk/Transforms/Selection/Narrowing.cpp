#include "Narrowing.h"

#include "Depths.h"
#include "topk/Support/KernelABI.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
/// The keys from `first` to `first + spread`, with the numbers of entries that
/// are better, and that have one of them.
struct KeyRange {
  KeyRange(const Exprs &state)
      : first(state[0]), spread(state[1]), above(state[2]), inside(state[3]) {}

  Expr first, spread, above, inside;
};
} // namespace

/// Stands for a range's `inside` until a histogram has counted it.
constexpr int64_t kUncounted = INT32_MAX;

static Expr isTooWide(const KeyRange &range, IsNarrow isNarrow) {
  return (range.inside == kUncounted) |
         ((range.inside != 0) & ~isNarrow(range.above, range.inside));
}

/// The range of the keys that the entries in `range` really have. A plateau
/// then takes no further round.
static Exprs tighten(const SetExpr &keys, const KeyRange &range) {
  SetExpr within = keys.filter(
      [&](Entry key) { return key.score - range.first <= range.spread; });
  Expr lowest = within.reduce(Combiner::UMin),
       highest = within.reduce(Combiner::UMax);
  return {lowest, max(highest, lowest) - lowest, range.above, range.inside};
}

/// The part of `range` that holds the n-th key, from one histogram.
static Exprs divide(const SetExpr &keys, const KeyRange &range, Expr n) {
  int bins = limitBins(n.getEmitter().getSchedule(), /*perThread=*/8);
  Expr shift = bitWidth(range.spread >> llvm::Log2_32(bins));
  auto binOf = [&](Entry key) {
    Expr offset = key.score - range.first;
    return select(offset <= range.spread, (offset >> shift).resize(32), bins);
  };
  Found found = keys.sums(bins, binOf).search(n - range.above);
  Expr skipped = found.bin.resize(shift.getWidth()) << shift;
  return {range.first + skipped,
          min((shift.like(1) << shift) - 1, range.spread - skipped),
          range.above + found.before, found.inside};
}

/// Runs `round` until `isNarrow` accepts the range, or it has one key.
static KeyRange narrow(const SetExpr &keys, IsNarrow isNarrow,
                       function_ref<Exprs(const Exprs &)> round) {
  Emitter &e = keys.getEmitter();
  Expr zero = e.constant(keys.getScoreType(), 0);
  return e.loopWhile(
      {zero, ~zero, e.i32(0), e.i32(kUncounted)},
      [&](const KeyRange &range) {
        return (range.spread != 0) & isTooWide(range, isNarrow);
      },
      round);
}

/// The ranks that a range stands for, if its keys lack their lowest `shift`
/// bits.
static RankRange toRanks(const KeyRange &range, const Order &order, int shift) {
  unsigned width = order.getRankType().getIntOrFloatBitWidth();
  Expr begin = range.first.resize(width) << shift,
       end = begin + ((range.spread.resize(width) + 1) << shift);
  Expr exists = range.inside != 0;
  return {select(exists, begin, -1), select(exists, end, -1), range.above};
}

static SetExpr getKeys(const SetExpr &pool, const Order &order) {
  unsigned width = std::max(order.getKeyWidth(), 32U);
  return pool.map([&](Entry entry) { return order.key(entry).resize(width); });
}

RankRange ir::narrowRanks(const SetExpr &pool, const Order &order, Expr n,
                          IsNarrow isNarrow) {
  // The rank of a wider key cannot be a set's score.
  bool byRank = order.getKeyWidth() <= 64;
  SetExpr keys = byRank
                     ? pool.map([&](Entry entry) { return order.rank(entry); })
                     : getKeys(pool, order);
  KeyRange range = narrow(keys, isNarrow, [&](const Exprs &wide) {
    return divide(keys, tighten(keys, wide), max(n, 1));
  });
  return toRanks(range, order, byRank ? 0 : kIndexBits);
}

/// Rounds find the key, and a search of the row in order then breaks its ties.
/// That is quicker than more rounds, since it stops at the entry.
Expr ir::findBound(const SetExpr &pool, const Order &order, Expr n) {
  Emitter &e = n.getEmitter();
  auto allWin = [&](Expr above, Expr inside) { return above + inside <= n; };
  SetExpr keys = getKeys(pool, order);
  KeyRange range = narrow(keys, allWin, [&](const Exprs &wide) {
    // A few entries are rarely a plateau, and a plateau needs no histogram.
    Exprs tight = e.choose(
        KeyRange(wide).inside > kMaxDirectEntries,
        [&] { return tighten(keys, wide); }, [&] { return wide; });
    return e.choose(
        KeyRange(tight).spread != 0,
        [&] { return divide(keys, tight, max(n, 1)); }, [&] { return tight; });
  });
  RankRange ranks = toRanks(range, order, kIndexBits);
  auto cutTies = [&]() -> Exprs {
    auto winners = LocateOp::create(
        e, keys.filter([&](Entry key) { return key.score == range.first; }),
        n - range.above, order.getTies());
    Expr last = order.getTies() == End::Low ? e(winners.getEnd()) - 1
                                            : e(winners.getBegin());
    Expr place = e.emit<RankOp>(e.i32(0), last, order.getTies());
    return {ranks.begin + place.resize(ranks.begin.getWidth()) + 1};
  };
  return e.choose(isTooWide(range, allWin) & (n != 0), cutTies, [&]() -> Exprs {
    return {select(n != 0, ranks.end, ranks.begin)};
  })[0];
}

Expr ir::findLeastRank(const SetExpr &pool, const Order &order, Expr bound) {
  return pool.map([&](Entry entry) { return order.rank(entry); })
      .filter([&](Entry rank) { return rank.score >= bound; })
      .reduce(Combiner::UMin);
}
