#include "Histogram.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// The bins that each thread scans.
static int64_t getRun(Emitter &e, int64_t size) {
  return llvm::divideCeilSigned(size, Team(e).threads());
}

Array simt::allocateBins(Emitter &e, int64_t size, Type type) {
  int64_t group = getRun(e, size) * kWarpSize;
  return Array::zeros(e, llvm::divideCeilSigned(size, group) * group, type);
}

Histogram::Histogram(Emitter &e, ir::HistogramOp op)
    : bins(
          allocateBins(e, op.getType().getSize(), op.getType().getTotalType())),
      e(&e), op(op) {}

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

Sums::Sums(Emitter &e, const Array &bins, int64_t size)
    : e(e), size(size), run(getRun(e, size)),
      groups(bins.getType().getSize() / (run * kWarpSize)) {
  ArrayType type = bins.getType();
  withinGroups = Array::allocate(e, type.getSize(), type.getElementType());
  bases = Array::zeros(e, kWarpSize, type.getElementType());

  Team team(e);
  team.step([&](const Thread &thread) {
    e.when(
        groups == team.warps() ? e.boolean(true) : thread.warp() < groups, [&] {
          Expr first = thread.id * run;
          Exprs sums{bins[first]};
          for (int64_t i = 1; i < run; ++i)
            sums.push_back(sums.back() + bins[first + i]);
          Expr total = warp::reduce(Combiner::Add, sums.back());
          e.when(thread.lane() > thread.warp(),
                 [&] { bases.add(thread.lane(), total); });
          Expr before = warp::inclusiveSum(thread, sums.back()) - sums.back();
          for (int64_t i = 0; i < run; ++i)
            withinGroups.store(first + i, before + sums[i]);
        });
  });
}

Expr Sums::upTo(Expr bin) const {
  return bases[bin / (run * kWarpSize)] + withinGroups[bin];
}

Exprs Sums::search(Expr target) const {
  // Each warp searches for itself, which spares a barrier to share the answer.
  // Totals only grow, so a count of those below the target is a position.
  return Team(e).compute([&](const Thread &thread) -> Exprs {
    Expr lane = thread.lane(), ownBase = bases[lane];
    Expr passed = (lane < groups) & (ownBase < target);
    Expr group = warp::reduce(Combiner::UMax, select(passed, lane, 0));
    Expr base = warp::reduce(Combiner::UMax, select(passed, ownBase, 0));

    Expr first = group * (run * kWarpSize);
    Expr below = e.i32(0), before = base, after = base.like(-1);
    for (int64_t i = 0; i < run; ++i) {
      Expr sum = base + withinGroups[first + lane * run + i];
      below = below + (sum < target).resize(32);
      before = select(sum < target, sum, before);
      after = min(after, select(sum >= target, sum, -1));
    }
    Expr bin = min(first + warp::reduce(Combiner::Add, below), size);
    before = warp::reduce(Combiner::UMax, before);
    after = warp::reduce(Combiner::UMin, after);
    return {bin, before, select(bin < size, after - before, 0)};
  });
}
