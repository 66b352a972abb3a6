// A sample sort. The team moves the entries to the second half of their array,
// in order of bucket. Each block then takes some *runs* of whole buckets, and
// sorts each on the chip. If one bucket is too large for that, its block
// divides it in the same way, back into the first half. A bucket that is still
// too large after that is sorted by a slow network in global memory. Each level
// has hundreds of buckets or more, so that is rare.

#include "LongSort.h"

#include "Sort.h"
#include "Splitters.h"
#include "topk/Dialect/Simt/Utils/Scan.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// A grid's list may be long enough to need many buckets. A single block has
/// few, so that its writes fill each bucket's lines of memory while those are
/// still in the cache.
static int countCoarseBuckets(const Team &team, int capacity) {
  constexpr int kMostInBlock = 256;
  int buckets = countBuckets(team, capacity);
  return team.isGrid() ? buckets : std::min(buckets, kMostInBlock);
}

namespace {
class LongSort {
public:
  LongSort(const EntryArray &list, Expr size, OfEntry rankOf, AtPlace place,
           bool distinct)
      : e(size.getEmitter()), list(list), size(size), rankOf(rankOf),
        place(place), distinct(distinct),
        capacity(std::max(Team(e).schedule().getSortCapacity(), 1)),
        buckets(countCoarseBuckets(Team(e), capacity)) {}

  void run();
  /// Sorts `count` slots from `first` on, which take the places from `base` on.
  void sortOnChip(Expr first, Expr count, Expr base);

private:
  void divide(Expr from, Expr to, Expr count, const Sums &sums);
  Expr findEndOfRun(const Sums &sums, Expr begin) const;
  void forEachRun(Expr begin, Expr end, function_ref<Expr(Expr)> findEnd,
                  function_ref<void(Expr begin, Expr count)> body) const;
  void sortRun(Expr begin, Expr count);
  void sortByNetwork(Expr first, Expr count, Expr base);

  Emitter &e;
  const EntryArray &list;
  Expr size;
  OfEntry rankOf;
  AtPlace place;
  bool distinct;
  int capacity, buckets;
};
} // namespace

/// Moves `count` entries into order of bucket, and scans the buckets' sizes.
void LongSort::divide(Expr from, Expr to, Expr count, const Sums &sums) {
  Team team(e);
  Splitters splitters(
      count, [&](Expr slot) { return rankOf(list[from + slot]); }, buckets);
  Share share = team.shareOf(count, EntryArray::kBatch);
  auto forEachEntry = [&](function_ref<void(Entry, Expr bucket)> visit) {
    team.step([&](const Thread &thread) {
      list.visitShare(thread, share, from, [&](Expr, Entry entry) {
        visit(entry, splitters.bucketOf(rankOf(entry)));
      });
    });
  };

  Totals counts = team.zeroTotals(padBins(team, buckets), e.getI32Type());
  forEachEntry([&](Entry, Expr bucket) { counts.add(bucket, e.i32(1)); });
  // Within each bucket, where this block's next entry goes.
  Array next = team.isGrid() ? team.reserveInGrid(counts.halves[0], buckets)
                             : team.zeros(buckets, e.getI32Type());
  sums.fill(counts);
  forEachEntry([&](Entry entry, Expr bucket) {
    list.store(to + sums.before(bucket) + next.add(bucket, e.i32(1)), entry);
  });
}

/// A run has as many buckets as fit on the chip, but at least one.
Expr LongSort::findEndOfRun(const Sums &sums, Expr begin) const {
  Exprs found = sums.search(begin + (capacity + 1));
  Expr before = found[1], inside = found[2];
  return select(before > begin, before, before + inside);
}

void LongSort::forEachRun(Expr begin, Expr end,
                          function_ref<Expr(Expr)> findEnd,
                          function_ref<void(Expr, Expr)> body) const {
  e.loopWhile(
      {begin}, [&](const Exprs &state) { return state[0] < end; },
      [&](const Exprs &state) -> Exprs {
        Expr stop = min(findEnd(state[0]), end);
        body(state[0], stop - state[0]);
        return {stop};
      });
}

void LongSort::sortOnChip(Expr first, Expr count, Expr base) {
  EntryArray entries(e, capacity, list.getScoreType());
  entries.copyFrom(list, first, count);
  sortEntries(
      entries, count, rankOf,
      [&](Entry entry, Expr own) { place(entry, base + own); }, distinct);
}

void LongSort::sortByNetwork(Expr first, Expr count, Expr base) {
  sortEntriesInPlace(list, first, count, rankOf,
                     [&](Entry entry, Expr own) { place(entry, base + own); });
}

/// Sorts a run that is in the array's second half.
void LongSort::sortRun(Expr begin, Expr count) {
  Sums sums = Sums::allocate(e, buckets, e.getI32Type());
  Expr isLarge = count > capacity;
  e.when(isLarge, [&] { divide(size + begin, begin, count, sums); });
  auto findEnd = [&](Expr from) {
    return e.choose(
        isLarge, [&]() -> Exprs { return {findEndOfRun(sums, from)}; },
        [&]() -> Exprs { return {count}; })[0];
  };
  forEachRun(e.i32(0), count, findEnd, [&](Expr offset, Expr part) {
    Expr base = begin + offset, first = select(isLarge, base, size + base);
    e.when(
        part <= capacity, [&] { sortOnChip(first, part, base); },
        [&] { sortByNetwork(first, part, base); }, Likely::Then);
  });
}

void LongSort::run() {
  Team team(e);
  Sums sums = Sums::allocate(e, buckets, e.getI32Type());
  divide(e.i32(0), size, size, sums);
  // The list is cut into equal parts, one for each block. Each cut then moves
  // back to the start of the bucket that it falls in.
  Expr even = (size + team.blocks() - 1) / team.blocks();
  auto startOf = [&](Expr block) { return sums.search(block * even + 1)[1]; };
  Expr begin = team.isGrid() ? startOf(team.block()) : e.i32(0);
  Expr end = team.isGrid() ? startOf(team.block() + 1) : size;
  team.onEachBlock([&] {
    forEachRun(
        begin, end, [&](Expr from) { return findEndOfRun(sums, from); },
        [&](Expr from, Expr count) { sortRun(from, count); });
  });
}

void simt::sortInWorkspace(const EntryArray &list, Expr size, OfEntry rankOf,
                           AtPlace place, bool distinct) {
  Emitter &e = size.getEmitter();
  LongSort sort(list, size, rankOf, place, distinct);
  if (cast<ArrayType>(list.getValue().getType()).getMemory() == Memory::Slots)
    e.when(size != 0, [&] { sort.run(); }, nullptr, Likely::Then);
  else
    sort.sortOnChip(e.i32(0), size, e.i32(0));
}
