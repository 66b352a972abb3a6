#include "Sort.h"

#include "Ranking.h"
#include "Splitters.h"
#include "WarpSort.h"
#include "topk/Dialect/Simt/Utils/Scan.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// A word holds a slot or a bucket, and below it two counts of this many bits.
constexpr int kCountBits = 9;
/// Past this, a network beats comparing all pairs in a bucket.
constexpr int kMaxInBucket = (1 << kCountBits) - 1;
/// Shared memory has no room to sort more than this by buckets.
constexpr int kMaxSlots = 1 << (32 - 2 * kCountBits);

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

void simt::sortEntriesInPlace(const EntryArray &entries, Expr first, Expr size,
                              OfEntry rankOf, AtPlace place) {
  Emitter &e = size.getEmitter();
  sortingNetwork(size, [&](Expr i, Expr j) {
    Entry a = entries[first + i], b = entries[first + j];
    e.when(rankOf(b) < rankOf(a), [&] {
      entries.store(first + i, b);
      entries.store(first + j, a);
    });
  });
  Team(e).forEach(0, size,
                  [&](Expr slot) { place(entries[first + slot], slot); });
}

namespace {
/// Deals the entries into buckets of a few each, and compares all pairs in
/// each.
class Buckets {
public:
  Buckets(const EntryArray &entries, Expr size, OfEntry rankOf)
      : e(size.getEmitter()), team(e), entries(entries), size(size),
        rankOf(rankOf), buckets(countBuckets(team, entries.capacity())),
        counts(team.zeroTotals(padBins(team, buckets), e.getI32Type())),
        isCrowded(team.zeros(1, e.getI32Type())),
        arrivals(team.allocate(entries.capacity(), e.getI32Type())) {
    auto rankAt = [&](Expr slot) { return rankOf(entries[slot]); };
    Splitters splitters(size, rankAt, buckets);
    auto bucketAt = [&](Expr slot) -> Exprs {
      return {splitters.bucketOf(rankAt(slot))};
    };
    forEachSlot(bucketAt, [&](Expr slot, const Exprs &found) {
      Expr bucket = found[0];
      Expr earlier = counts.halves[0].add(bucket, e.i32(1));
      arrivals.store(slot, (bucket << kCountBits) | earlier);
      e.when(earlier == kMaxInBucket, [&] { isCrowded.add(0, e.i32(1)); });
    });
  }

  Expr areSmall() const { return isCrowded[0] == 0; }

  void sort(AtPlace place) {
    Sums sums = Sums::scan(e, counts, buckets);
    int64_t capacity = entries.capacity();
    Expr anyRank = rankOf(entries.blank());
    // The entries in order of bucket. Each has its rank, and in `sources` its
    // slot, the size of its bucket and its offset there.
    Array ranks = team.allocate(capacity + kRankGroup, anyRank.getType());
    Array sources = team.allocate(capacity, e.getI32Type());
    team.forEach(size, size + kRankGroup,
                 [&](Expr i) { ranks.storeExclusive(i, lastRank(anyRank)); });
    auto moveOf = [&](Expr slot) -> Exprs {
      Expr arrival = arrivals[slot], bucket = arrival >> kCountBits,
           offset = arrival & kMaxInBucket;
      return {sums.before(bucket) + offset, rankOf(entries[slot]),
              (((slot << kCountBits) | counts[bucket]) << kCountBits) | offset};
    };
    forEachSlot(moveOf, [&](Expr, const Exprs &move) {
      ranks.storeExclusive(move[0], move[1]);
      sources.storeExclusive(move[0], move[2]);
    });
    // Taken in this order, neighbouring threads write neighbouring places.
    team.forEach(0, size, [&](Expr i) {
      Expr source = sources[i], first = i - (source & kMaxInBucket);
      Expr end = first + ((source >> kCountBits) & kMaxInBucket);
      // The ranks of earlier buckets are all lower, and those of later ones all
      // higher, so the bucket can be widened to whole groups.
      Expr begin = first & -kRankGroup;
      place(entries[source >> 2 * kCountBits],
            begin + countBelow(ranks, ranks[i], begin, end, kRankGroup));
    });
  }

private:
  /// A step that reads something for each slot, and then acts on it. The reads
  /// are long chains of loads, so a thread overlaps those of two slots.
  void forEachSlot(function_ref<Exprs(Expr)> read,
                   function_ref<void(Expr, const Exprs &)> act) const {
    if (entries.capacity() <= team.threads())
      return team.forEach(0, size, [&](Expr slot) { act(slot, read(slot)); });
    team.step([&](const Thread &thread) {
      e.loop(thread.id, size, 2 * int64_t{team.threads()}, [&](Expr slot) {
        Expr other = slot + team.threads();
        Exprs first = read(slot),
              second = read(select(other < size, other, slot));
        act(slot, first);
        e.when(other < size, [&] { act(other, second); });
      });
    });
  }

  Emitter &e;
  Team team;
  const EntryArray &entries;
  Expr size;
  OfEntry rankOf;
  int buckets;
  Totals counts;
  Array isCrowded;
  /// For each slot, its bucket, and how many entries entered that bucket first.
  Array arrivals;
};
} // namespace

void simt::sortEntries(const EntryArray &entries, Expr size, OfEntry rankOf,
                       AtPlace place, bool distinct) {
  Emitter &e = size.getEmitter();
  Team team(e);
  // Copies of one entry have the same rank, and so get the same place. A
  // counter for each place spreads them over the places that follow.
  auto spreadOver = [&](int64_t places) {
    Array taken = distinct ? Array() : team.zeros(places, e.getI32Type());
    return [=, &e](Entry entry, Expr first) {
      place(entry, distinct ? first : first + taken.add(first, e.i32(1)));
    };
  };
  int64_t capacity = entries.capacity();
  bool inRegisters = canSortInRegisters(team, capacity);
  auto entryAt = [&](Expr slot) { return entries[slot]; };
  int64_t counted = std::min<int64_t>(limitComparedEntries(team, capacity),
                                      ir::kMaxDirectEntries);
  auto byCounting = [&] {
    rankEach(size, counted, rankOf(entries.blank()).getType(), entryAt, rankOf,
             spreadOver(counted));
  };
  auto byNetwork = [&] {
    sortEntriesInPlace(entries, e.i32(0), size, rankOf, place);
  };
  auto byBuckets = [&] {
    // One warp is not worth the buckets' memory.
    if (team.warps() == 1 || capacity > kMaxSlots)
      return byNetwork();
    Buckets buckets(entries, size, rankOf);
    e.when(
        buckets.areSmall(), [&] { buckets.sort(spreadOver(capacity)); },
        byNetwork, Likely::Then);
  };
  auto byWarp = [&] {
    sortInRegisters(size, capacity, entryAt, rankOf, place);
  };
  // The planner gives a sort little more capacity than it needs.
  e.when(
      capacity == counted ? e.boolean(true) : size <= counted, byCounting,
      [&] { inRegisters ? byWarp() : byBuckets(); }, Likely::Else);
}
