// Radix rounds find the key, and a search of the row in order then breaks its
// ties. That is quicker than more rounds for the index, since it stops at the
// entry.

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

RankRange ir::narrowRanks(const SetExpr &pool, const Order &order, Expr n,
                          IsNarrow isNarrow) {
  Emitter &e = n.getEmitter();
  n = max(n, 1);
  unsigned keyWidth = std::max(order.getKeyWidth(), 32U);
  SetExpr keys =
      pool.map([&](Entry entry) { return order.key(entry).resize(keyWidth); });
  auto isOpen = [&](const KeyRange &range) {
    return (range.inside == INT32_MAX) |
           ((range.inside != 0) & ~isNarrow(range.above, range.inside));
  };
  // Until a histogram has counted them, the entries are taken to be too many.
  Expr zero = e.constant(e.getIntegerType(keyWidth), 0);
  KeyRange range = e.loopWhile(
      {zero, ~zero, e.i32(0), e.i32(INT32_MAX)},
      [&](const KeyRange &range) {
        return (range.spread != 0) & isOpen(range);
      },
      [&](const Exprs &state) {
        Exprs tight = e.choose(
            KeyRange(state).inside > kMaxDirectEntries,
            [&] { return tighten(keys, state); }, [&] { return state; });
        return e.choose(
            KeyRange(tight).spread != 0, [&] { return divide(keys, tight, n); },
            [&] { return tight; });
      });

  unsigned rankWidth = order.getRankType().getIntOrFloatBitWidth();
  Expr begin = range.first.resize(rankWidth) << kIndexBits,
       end = begin + ((range.spread.resize(rankWidth) + 1) << kIndexBits);
  Expr pastAll = begin.like(-1);
  auto cutTies = [&]() -> Exprs {
    Expr wanted = n - range.above;
    auto first = LocateOp::create(
        e, keys.filter([&](Entry key) { return key.score == range.first; }),
        wanted, order.getTies());
    Expr last = order.getTies() == End::Low ? e(first.getEnd()) - 1
                                            : e(first.getBegin());
    Expr rank =
        begin |
        e.emit<RankOp>(e.i32(0), last, order.getTies()).resize(rankWidth);
    Expr count = e(first.getCount()), exists = count == wanted;
    return {select(exists, rank, pastAll), select(exists, rank + 1, pastAll),
            range.above + count - exists.resize(32)};
  };
  Exprs ranks = e.choose(isOpen(range), cutTies, [&]() -> Exprs {
    Expr exists = range.inside != 0;
    return {select(exists, begin, pastAll), select(exists, end, pastAll),
            range.above};
  });
  return {ranks[0], ranks[1], ranks[2]};
}

Expr ir::findBound(const SetExpr &pool, const Order &order, Expr n) {
  RankRange range = narrowRanks(pool, order, n, [&](Expr above, Expr inside) {
    return above + inside <= n;
  });
  return select(n != 0, range.end, range.begin);
}
