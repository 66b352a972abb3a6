#include "Histogram.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static_assert(ir::kMaxBins <= kWarpSize * kWarpSize);

Histogram::Histogram(Emitter &e, ir::HistogramOp op) : e(&e), op(op) {
  ir::BinsType type = op.getType();
  bins = Array::zeros(e, llvm::divideCeilSigned(type.getSize(), kWarpSize) *
                             kWarpSize,
                      type.getTotalType());
}

void Histogram::add(Entry entry) {
  Exprs yielded = e->evaluate(op.getRegion(), entry.score, entry.index);
  Expr weight = yielded.size() > 1
                    ? yielded[1]
                    : e->constant(op.getType().getTotalType(), 1);
  e->when(yielded[0] < op.getType().getSize(),
          [&] { bins.add(yielded[0], weight); });
}

void Histogram::close() {
  Team team(*e);
  if (!team.isCluster())
    return;
  ArrayType type = bins.getType();
  Array totals = Array::allocate(*e, type.getSize(), type.getElementType());
  team.forEach(0, type.getSize(), [&](Expr bin) {
    Variable total(e->constant(type.getElementType(), 0));
    e->loop(e->i32(0), team.blocks(), 1,
            [&](Expr block) { total.set(total.get() + bins.in(block)[bin]); });
    totals.store(bin, total.get());
  });
  bins = totals;
}

Sums::Sums(Emitter &e, const Array &bins, int64_t size) : e(e), size(size) {
  ArrayType type = bins.getType();
  withinGroups = Array::allocate(e, type.getSize(), type.getElementType());
  groupTotals =
      Array::allocate(e, type.getSize() / kWarpSize, type.getElementType());

  Team team(e);
  team.step([&](const Thread &thread) {
    auto scanGroup = [&](Expr bin) {
      Expr sum = warp::inclusiveSum(thread, bins[bin]);
      withinGroups.store(bin, sum);
      e.when(thread.lane() == kWarpSize - 1,
             [&] { groupTotals.store(bin / kWarpSize, sum); });
    };
    e.loop(thread.id, type.getSize(), team.threads(), scanGroup);
  });
}

std::pair<Expr, Expr> Sums::scanGroups(const Thread &thread) const {
  int64_t groups = groupTotals.getType().getSize();
  Expr lane = thread.lane();
  Expr total = select(lane < groups, groupTotals[min(lane, groups - 1)], 0);
  Expr upTo = warp::inclusiveSum(thread, total);
  return {upTo - total, upTo};
}

Array Sums::flatten() const {
  ArrayType type = withinGroups.getType();
  Array totals = Array::allocate(e, type.getSize(), type.getElementType());
  Team team(e);
  team.step([&](const Thread &thread) {
    Expr bases = scanGroups(thread).first;
    e.loop(thread.id, type.getSize(), team.threads(), [&](Expr bin) {
      totals.store(bin, warp::read(bases, bin / kWarpSize) + withinGroups[bin]);
    });
  });
  return totals;
}

Exprs Sums::search(Expr target) const {
  int64_t groups = groupTotals.getType().getSize();
  // Each warp searches for itself, which spares a barrier to share the answer.
  return Team(e).compute([&](const Thread &thread) -> Exprs {
    auto [bases, upTo] = scanGroups(thread);
    Expr group = min(trailingZeros(warp::ballot(upTo >= target)), groups - 1);
    Expr base = warp::read(bases, group);

    Expr sum = base + withinGroups[group * kWarpSize + thread.lane()];
    // It is 32, the lane past the last, if the target is never reached.
    Expr offset = trailingZeros(warp::ballot(sum >= target));
    Expr before = select(offset == 0, base, warp::read(sum, max(offset, 1) - 1));
    Expr after = warp::read(sum, min(offset, kWarpSize - 1));
    return {min(group * kWarpSize + offset, size), before, after - before};
  });
}
