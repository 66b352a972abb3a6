#include "Splitters.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

int simt::countBuckets(const TeamSize &team, int64_t capacity) {
  // A longer list leaves less of the chip for its buckets.
  int most = capacity <= 4096 ? 4096 : 2048;
  return std::clamp<int>(llvm::PowerOf2Ceil(capacity), team.threads(),
                         std::min(8 * team.threads(), most));
}

/// Takes a rank for each lane. Each warp finds the places of some of them.
Array Splitters::sortSample(Expr size, function_ref<Expr(Expr)> rankAt) const {
  Emitter &e = size.getEmitter();
  Expr sample = team.compute([&](const Thread &thread) -> Exprs {
    return {rankAt(placeOfDraw(thread.lane(), e.i32(team.lanes()), size))};
  })[0];
  Array sorted = team.allocate(team.lanes(), sample.getType());
  team.step([&](const Thread &thread) {
    e.loop(thread.uniformWarp(), team.lanes(), team.warps(), [&](Expr lane) {
      Expr theirs = thread.readLane(sample, lane);
      Expr place = popCount(thread.ballot(
          (sample < theirs) | ((sample == theirs) & (thread.lane() < lane))));
      e.when(thread.lane() == 0, [&] { sorted.storeExclusive(place, theirs); });
    });
  });
  return sorted;
}

Splitters::Splitters(Expr size, function_ref<Expr(Expr)> rankAt, int buckets)
    : team(size.getEmitter()),
      bucketBits(llvm::Log2_32(buckets / team.lanes())) {
  Emitter &e = size.getEmitter();
  Array sorted = sortSample(size, rankAt);
  starts = team.allocate(team.lanes(), sorted.getType().getElementType());
  shifts = team.allocate(team.lanes(), e.getI32Type());
  // Segment s starts at `sorted[s - 1]`. The first and the last hold the
  // distribution's tails, which are long and have no bound. Each is taken to be
  // twice as wide as this many of its neighbours together.
  constexpr int kTailSegments = 8;
  int last = team.lanes() - 1;
  team.forEach(0, team.lanes(), [&](Expr segment) {
    Expr isFirst = segment == 0, isLast = segment == last;
    Expr from = sorted[select(isLast, e.i32(last - 1 - kTailSegments),
                              max(segment, 1) - 1)];
    Expr to =
        sorted[select(isFirst, e.i32(kTailSegments), min(segment, last - 1))];
    Expr width = (to - from) << (isFirst | isLast).resize(to.getWidth());
    Expr perBucket = width >> bucketBits;
    starts.store(segment, select(isFirst, max(from, width) - width,
                                 select(isLast, to, from)));
    shifts.store(segment, bitWidth(perBucket).resize(32));
  });
}

Expr Splitters::bucketOf(Expr rank) const {
  Expr segment = rank.getEmitter().i32(0);
  for (int half = team.lanes() / 2; half != 0; half /= 2)
    segment = select(starts[segment + half] <= rank, segment + half, segment);
  // A rank has a clear top bit, so a difference's sign compares two.
  Expr offset = signedMax(rank - starts[segment], 0);
  Expr bucket = offset >> shifts[segment].resize(rank.getWidth());
  return (segment << bucketBits) |
         min(bucket, (1 << bucketBits) - 1).resize(32);
}
