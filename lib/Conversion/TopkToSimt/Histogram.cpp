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

static Expr join(const Exprs &halves) {
  return halves.size() == 1
             ? halves[0]
             : halves[0].resize(64) | (halves[1].resize(64) << 32);
}

Totals::Totals(Emitter &e, int64_t size, Type type) {
  for (unsigned bit = 0; bit < type.getIntOrFloatBitWidth(); bit += 32)
    halves.push_back(Array::zeros(e, size, e.getI32Type()));
}

void Totals::add(Operand index, Expr value) const {
  Expr low = value.resize(32), old = halves[0].add(index, low);
  if (halves.size() == 1)
    return;
  Expr high = (value >> 32).resize(32) + (old + low < low).resize(32);
  value.getEmitter().when(high != 0, [&] { halves[1].add(index, high); });
}

Expr Totals::operator[](Operand index) const {
  return join(llvm::map_to_vector<4>(
      halves, [&](const Array &half) { return half[index]; }));
}

Totals simt::allocateBins(Emitter &e, int64_t size, Type type) {
  int64_t group = getRun(e, size) * kWarpSize;
  return {e, llvm::divideCeilSigned(size, group) * group + kSpareBins, type};
}

void simt::forEachInCluster(Emitter &e, ArrayRef<Array> arrays, int64_t size,
                            function_ref<void(Expr, const Exprs &)> add) {
  Team team(e);
  // A read of another block costs nearly the same at any width.
  int64_t width = kVectorBytes / arrays[0].getType().getElementBytes();
  int64_t vectors = llvm::divideCeilSigned(size, width);
  team.forEach(0, team.blocks() * vectors, [&](Expr i) {
    Expr block = i / vectors, first = (i - block * vectors) * width;
    SmallVector<Exprs> theirs(width);
    for (const Array &array : arrays)
      for (int64_t offset = 0; offset < width; ++offset)
        theirs[offset].push_back(array.in(block)[first + offset]);
    for (int64_t offset = 0; offset < width; ++offset)
      add(first + offset, theirs[offset]);
  });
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
  Expr spare = e->i32(bins.size() - kSpareBins);
  bins.add(select(bin < op.getType().getSize(), bin, spare),
           e->constant(op.getType().getTotalType(), 1));
}

void Histogram::close() {
  if (!Team(*e).isCluster())
    return;
  Totals totals(*e, bins.size(), op.getType().getTotalType());
  forEachInCluster(
      *e, bins.halves, op.getType().getSize(),
      [&](Expr bin, const Exprs &theirs) { totals.add(bin, join(theirs)); });
  bins = totals;
}

Sums::Sums(Emitter &e, const Totals &bins, int64_t size)
    : e(e), size(size), run(getRun(e, size)),
      groups(bins.size() / (run * kWarpSize)) {
  assert(run <= kWarpSize && "a search gives each bin of a run a lane");
  Type type = e.getIntegerType(32 * bins.halves.size());
  withinGroups = Array::allocate(e, bins.size(), type);
  bases = Totals(e, kWarpSize, type);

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
