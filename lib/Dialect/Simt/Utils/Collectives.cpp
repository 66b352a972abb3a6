#include "topk/Dialect/Simt/Utils/Collectives.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Fills a region that yields nothing.
static void fillAction(Emitter &e, Region &region, TypeRange types,
                       function_ref<void(const Exprs &)> body) {
  e.fill<YieldOp>(region, types, [&](const Exprs &arguments) {
    body(arguments);
    return Exprs();
  });
}

void simt::emitSweep(Emitter &e, Value set, function_ref<void(Entry)> visit,
                     bool inEachBlock) {
  Type score = cast<ir::SetType>(set.getType()).getScoreType();
  fillAction(e, SweepOp::create(e, set, inEachBlock).getRegion(),
             {score, e.getI32Type()},
             [&](const Exprs &entry) { visit({entry[0], entry[1]}); });
}

static void fillSlot(Emitter &e, AppendOp op, function_ref<void(Expr)> fill) {
  fillAction(e, op.getRegion(), e.getI32Type(),
             [&](const Exprs &slot) { fill(slot[0]); });
}

void simt::emitAppend(Emitter &e, const Array &counter, Expr capacity,
                      function_ref<void(Expr)> fill) {
  fillSlot(e, AppendOp::create(e, counter.getValue(), capacity, false), fill);
}

void simt::emitAppendOnLeader(Emitter &e, const Array &counter,
                              function_ref<void(Expr)> fill) {
  fillSlot(e, AppendOp::create(e, counter.getValue(), Value(), true), fill);
}

/// Fills the last two regions of `op`.
static void fillRankAndAction(Emitter &e, Operation *op, Type score,
                              OfEntry rankOf, AtPlace action) {
  MutableArrayRef<Region> regions = op->getRegions().take_back(2);
  Type i32 = e.getI32Type();
  e.fill<YieldOp>(regions[0], {score, i32}, [&](const Exprs &entry) -> Exprs {
    return {rankOf({entry[0], entry[1]})};
  });
  fillAction(e, regions[1], {score, i32, i32}, [&](const Exprs &placed) {
    action({placed[0], placed[1]}, placed[2]);
  });
}

void simt::emitRankEach(Expr size, int64_t most, EntryAt read, OfEntry rankOf,
                        AtPlace action) {
  Emitter &e = size.getEmitter();
  auto op = RankEachOp::create(e, size, static_cast<uint32_t>(most));
  Exprs entry = e.fill<YieldOp>(op.getRead(), e.getI32Type(),
                                [&](const Exprs &slot) -> Exprs {
                                  auto [score, index] = read(slot[0]);
                                  return {score, index};
                                });
  fillRankAndAction(e, op, entry[0].getType(), rankOf, action);
}

Expr simt::emitRankLowest(Expr n, Expr size, int64_t most, ir::End ties,
                          bool dense, function_ref<Viewed(Expr)> read,
                          OfEntry keyOf, AtPlace action) {
  Emitter &e = size.getEmitter();
  auto op = RankLowestOp::create(e, n, size, static_cast<uint32_t>(most), ties,
                                 dense);
  Exprs yielded = e.fill<YieldOp>(op.getRead(), e.getI32Type(),
                                  [&](const Exprs &slot) -> Exprs {
                                    auto [kept, entry] = read(slot[0]);
                                    return {kept, entry.score, entry.index};
                                  });
  fillRankAndAction(e, op, yielded[1].getType(), keyOf, action);
  return e(op);
}

void simt::emitSort(Expr size, const EntryArray &entries, OfEntry rankOf,
                    AtPlace action, bool distinct) {
  Emitter &e = size.getEmitter();
  fillRankAndAction(e, SortOp::create(e, size, entries.getValue(), distinct),
                    entries.getScoreType(), rankOf, action);
}

void simt::emitSortInPlace(Expr size, function_ref<void(Expr, Expr)> order) {
  Emitter &e = size.getEmitter();
  fillAction(e, SortInPlaceOp::create(e, size).getRegion(),
             {e.getI32Type(), e.getI32Type()},
             [&](const Exprs &slots) { order(slots[0], slots[1]); });
}
