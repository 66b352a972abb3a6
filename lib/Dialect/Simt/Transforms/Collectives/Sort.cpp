#include "Sort.h"

#include "Ranking.h"
#include "topk/Dialect/Simt/Utils/Scan.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// Past this, a network beats comparing all pairs in a bucket.
constexpr int kMaxInBucket = 256;
constexpr int kBucketBits = 10;

/// A bitonic network in which every comparator points the same way, so that
/// those that reach past the end can be left out.
void simt::sortingNetwork(Expr size, function_ref<void(Expr, Expr)> order) {
  Emitter &e = size.getEmitter();
  auto stage = [&](Expr half, Expr stride) {
    Expr partner = select(stride == half, half * 2 - 1, stride);
    Team(e).forEach(0, size / 2 + stride / 2, [&](Expr pair) {
      Expr i = pair * 2 - (pair & (stride - 1)), j = i ^ partner;
      e.when(j < size, [&] { order(i, j); });
    });
  };
  // Each round merges sorted runs of `half` slots, in pairs.
  e.loopWhile(
      {e.i32(1), e.i32(1)}, [&](const Exprs &state) { return state[0] < size; },
      [&](const Exprs &state) -> Exprs {
        Expr half = state[0], stride = state[1];
        stage(half, stride);
        Expr merged = stride == 1;
        return {select(merged, half * 2, half),
                select(merged, half * 2, stride / 2)};
      });
}

namespace {
/// Deals the entries into buckets that divide their range of ranks evenly.
class Buckets {
public:
  Buckets(const EntryArray &entries, Expr size, OfEntry rankOf)
      : e(size.getEmitter()), team(e), entries(entries), size(size),
        rankOf(rankOf) {
    measureRange();
    bins = team.zeroTotals(padBins(team, 1 << kBucketBits), e.getI32Type());
    Variable most(e.i32(0));
    team.forEach(0, size, [&](Expr slot) {
      Expr earlier = counts().add(bucketOf(rankOf(entries[slot])), e.i32(1));
      most.set(max(most.get(), earlier + 1));
    });
    fullest = team.reduce(Combiner::UMax, most);
  }

  /// The size of the fullest bucket.
  Expr getFullest() const { return fullest; }

  void sort(AtPlace place) {
    Sums sums = Sums::scan(e, bins, 1 << kBucketBits);
    int64_t capacity = entries.capacity();
    Array ranks = team.allocate(capacity + kRankGroup, lowest.getType());
    Array slots = team.allocate(capacity, e.getI32Type());
    team.forEach(size, size + kRankGroup,
                 [&](Expr i) { ranks.storeExclusive(i, lastRank(lowest)); });
    team.forEach(0, size, [&](Expr slot) {
      Expr rank = rankOf(entries[slot]), bucket = bucketOf(rank);
      Expr i = sums.upTo(bucket) - counts().add(bucket, e.i32(-1));
      ranks.storeExclusive(i, rank);
      slots.storeExclusive(i, slot);
    });
    // Taken in this order, neighbouring threads write neighbouring places.
    team.forEach(0, size, [&](Expr i) {
      Expr rank = ranks[i], bucket = bucketOf(rank);
      // Ranks outside the bucket compare as they should, so whole groups will
      // do.
      Expr begin = sums.before(bucket) & -kRankGroup;
      place(entries[slots[i]],
            begin +
                countBelow(ranks, rank, begin, sums.upTo(bucket), kRankGroup));
    });
  }

private:
  void measureRange() {
    Exprs range = team.compute([&](const Thread &thread) -> Exprs {
      Expr first = rankOf(entries[e.i32(0)]);
      Variable low(first), high(first);
      e.loop(thread.id, size, team.threads(), [&](Expr slot) {
        Expr rank = rankOf(entries[slot]);
        low.set(min(low.get(), rank));
        high.set(max(high.get(), rank));
      });
      return {thread.warpReduce(Combiner::UMin, low.get()),
              thread.warpReduce(Combiner::UMax, high.get())};
    });
    range = team.acrossWarps({Combiner::UMin, Combiner::UMax}, range);
    lowest = range[0];
    Expr spread = (range[1] - lowest) >> kBucketBits;
    shift = spread.like(spread.getWidth()) - leadingZeros(spread);
  }

  /// The bins, for additions that need the old value.
  const Array &counts() const { return bins.halves[0]; }

  Expr bucketOf(Expr rank) const {
    return ((rank - lowest) >> shift).resize(32);
  }

  Emitter &e;
  Team team;
  const EntryArray &entries;
  Expr size;
  OfEntry rankOf;
  Expr lowest, shift, fullest;
  Totals bins;
};
} // namespace

void simt::sortEntries(const EntryArray &entries, Expr size, OfEntry rankOf,
                       AtPlace place) {
  Emitter &e = size.getEmitter();
  Team team(e);
  // An entry that is listed twice ranks twice in one place, and takes the next.
  auto spreadOver = [&](int64_t places) {
    Array taken = team.zeros(places, e.getI32Type());
    return [=, &e](Entry entry, Expr first) {
      place(entry, first + taken.add(first, e.i32(1)));
    };
  };
  int64_t capacity = entries.capacity();
  auto byCounting = [&] {
    int64_t most = std::min<int64_t>(capacity, ir::kMaxDirectEntries);
    auto entryAt = [&](Expr slot) { return entries[slot]; };
    rankEach(size, most, rankOf(entries.blank()).getType(), entryAt, rankOf,
             spreadOver(most));
  };
  auto byNetwork = [&] {
    sortingNetwork(size, [&](Expr i, Expr j) {
      Entry a = entries[i], b = entries[j];
      e.when(rankOf(b) < rankOf(a), [&] {
        entries.store(i, b);
        entries.store(j, a);
      });
    });
    team.forEach(0, size, [&](Expr slot) { place(entries[slot], slot); });
  };
  auto byBuckets = [&] {
    // One warp is not worth the buckets' memory.
    if (team.warps() == 1)
      return byNetwork();
    Buckets buckets(entries, size, rankOf);
    e.when(
        buckets.getFullest() <= kMaxInBucket,
        [&] { buckets.sort(spreadOver(capacity)); }, byNetwork, Likely::Then);
  };
  if (capacity <= ir::kMaxDirectEntries)
    return byCounting();
  e.when(size <= ir::kMaxDirectEntries, byCounting, byBuckets, Likely::Then);
}
