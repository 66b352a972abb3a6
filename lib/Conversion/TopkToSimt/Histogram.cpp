#include "Histogram.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// One would do, but this many keep an array a whole number of vectors.
constexpr int64_t kSpareBins = 4;

/// The bins that each thread scans.
static int64_t getRun(Emitter &e, int64_t size) {
  return llvm::divideCeilSigned(size, Team(e).threads());
}

Array simt::allocateBins(Emitter &e, int64_t size, Type type) {
  int64_t group = getRun(e, size) * kWarpSize;
  return Array::zeros(
      e, llvm::divideCeilSigned(size, group) * group + kSpareBins, type);
}

Histogram::Histogram(Emitter &e, ir::HistogramOp op)
    : bins(
          allocateBins(e, op.getType().getSize(), op.getType().getTotalType())),
      e(&e), op(op) {}

void Histogram::add(Entry entry) {
  Exprs yielded = e->evaluate(op.getRegion(), entry.score, entry.index);
  Expr bin = yielded[0];
  if (yielded.size() > 1)
    return e->when(bin < op.getType().getSize(),
                   [&] { bins.add(bin, yielded[1]); });
  // Lanes that count in one bin do not wait for each other, so a spare bin is
  // cheaper than a branch.
  Expr spare = e->i32(bins.getType().getSize() - kSpareBins);
  bins.add(select(bin < op.getType().getSize(), bin, spare),
           e->constant(op.getType().getTotalType(), 1));
}

void Histogram::close() {
  Team team(*e);
  if (!team.isCluster())
    return;
  // A read of another block costs nearly the same at any width.
  ArrayType type = bins.getType();
  int64_t width = kVectorBytes / type.getElementBytes();
  int64_t vectors = llvm::divideCeilSigned(op.getType().getSize(), width);
  Array totals = Array::zeros(*e, type.getSize(), type.getElementType());
  team.forEach(0, team.blocks() * vectors, [&](Expr i) {
    Expr block = i / vectors, first = (i - block * vectors) * width;
    Exprs theirs;
    for (int64_t offset = 0; offset < width; ++offset)
      theirs.push_back(bins.in(block)[first + offset]);
    for (int64_t offset = 0; offset < width; ++offset)
      totals.add(first + offset, theirs[offset]);
  });
  bins = totals;
}

Sums::Sums(Emitter &e, const Array &bins, int64_t size)
    : e(e), size(size), run(getRun(e, size)),
      groups(bins.getType().getSize() / (run * kWarpSize)) {
  assert(run <= kWarpSize && "a search gives each bin of a run a lane");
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

Expr Sums::before(Expr bin) const {
  return select(bin != 0, upTo(max(bin, 1) - 1), 0);
}

Exprs Sums::search(Expr target) const {
  // Each warp searches for itself, which spares a barrier to share the answer.
  Expr bin = Team(e).compute([&](const Thread &thread) -> Exprs {
    // Totals only grow, so a count of those below the target is a position.
    auto countShort = [&](int64_t count, function_ref<Expr(Expr)> totalAt) {
      Expr below = totalAt(min(thread.lane(), count - 1)) < target;
      return popCount(warp::ballot(below & (thread.lane() < count)));
    };
    Expr group = groups == 1 ? e.i32(0) : countShort(groups - 1, [&](Expr i) {
      return bases[i + 1];
    });
    Expr base = bases[group], first = group * (run * kWarpSize);
    if (run > 1)
      first = first + countShort(kWarpSize - 1, [&](Expr i) {
                        return base + withinGroups[first + (i + 1) * run - 1];
                      }) * run;
    return {first + countShort(run > 1 ? run : kWarpSize, [&](Expr i) {
              return base + withinGroups[first + i];
            })};
  })[0];
  bin = min(bin, size);
  Expr earlier = before(bin);
  return {bin, earlier, upTo(min(bin, size - 1)) - earlier};
}
