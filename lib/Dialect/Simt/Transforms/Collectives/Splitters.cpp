#include "Splitters.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;
using ir::kIndexBits;

int simt::countBuckets(const TeamSize &team, int64_t capacity) {
  return std::clamp<int>(llvm::PowerOf2Ceil(capacity) / 2, team.threads(),
                         std::min(8 * team.threads(), 2048));
}

/// The bits that it takes to write `x`.
static Expr countBits(Expr x) { return x.like(x.getWidth()) - leadingZeros(x); }

Expr Splitters::Gap::close(Expr rank) const {
  Expr one = rank.like(1), low = rank & ((one << end) - 1);
  return ((rank >> end) << begin) |
         min(max(low, origin) - origin, (one << begin) - 1);
}

Splitters::Gap Splitters::findGap(const Thread &thread, Expr sample) {
  unsigned width = sample.getWidth();
  // `unused` masks the low bits in which all sampled keys agree. Only a key's
  // lowest 31 bits are considered.
  Expr key = (sample >> kIndexBits).resize(32);
  Expr first = thread.readLane(key, key.like(0)), changed = key ^ first;
  Expr unused = min(thread.warpReduce(Combiner::UMin, (changed - 1) & ~changed),
                    INT32_MAX);

  // The indices that were not sampled may lie a little beyond those that were.
  Expr index = sample.resize(32) & INT32_MAX;
  Expr least = thread.warpReduce(Combiner::UMin, index),
       spread = thread.warpReduce(Combiner::UMax, index) - least;
  Expr margin = spread / 4;
  return {min(countBits(spread + margin * 2), kIndexBits).resize(width),
          (popCount(unused) + kIndexBits).resize(width),
          ((first & unused).resize(width) << kIndexBits) |
              (max(least, margin) - margin).resize(width)};
}

Splitters::Splitters(Expr size, function_ref<Expr(Expr)> rankAt, int buckets)
    : team(size.getEmitter()),
      bucketBits(llvm::Log2_32(buckets / team.lanes())) {
  Emitter &e = size.getEmitter();
  // Each warp takes the same sample, and so needs no barrier to find the gap.
  Exprs found = team.compute([&](const Thread &thread) -> Exprs {
    Expr sample = rankAt(spreadEvenly(thread.lane(), size));
    Gap own = findGap(thread, sample);
    return {own.close(sample), own.begin, own.end, own.origin};
  });
  Expr sample = found[0];
  gap = {found[1], found[2], found[3]};

  sorted = team.allocate(team.lanes(), sample.getType());
  team.step([&](const Thread &thread) {
    e.loop(thread.uniformWarp(), team.lanes(), team.warps(), [&](Expr lane) {
      Expr theirs = thread.readLane(sample, lane);
      Expr place = popCount(thread.ballot(
          (sample < theirs) | ((sample == theirs) & (thread.lane() < lane))));
      e.when(thread.lane() == 0, [&] { sorted.storeExclusive(place, theirs); });
    });
  });
}

Expr Splitters::bucketOf(Expr rank) const {
  // Segment s ends at `sorted[s]`. The last has no end, and the first no start.
  Expr point = gap.close(rank), segment = rank.getEmitter().i32(0);
  int last = team.lanes() - 1;
  for (int half = team.lanes() / 2; half != 0; half /= 2)
    segment =
        select(sorted[segment + (half - 1)] <= point, segment + half, segment);

  // The first and the last segment hold the distribution's tails, which are
  // long. Each is taken to be as wide as this many of its neighbours together.
  constexpr int kTailSegments = 4;
  Expr isFirst = segment == 0, isLast = segment == last;
  Expr from = sorted[select(isLast, segment.like(last - 1 - kTailSegments),
                            max(segment, 1) - 1)];
  Expr to = sorted[select(isFirst, segment.like(kTailSegments),
                          min(segment, last - 1))];
  Expr width = to - from;
  Expr start =
      select(isFirst, max(from, width) - width, select(isLast, to, from));
  Expr bucket = (max(point, start) - start) >> countBits(width >> bucketBits);
  return (segment << bucketBits) |
         min(bucket, (1 << bucketBits) - 1).resize(32);
}
