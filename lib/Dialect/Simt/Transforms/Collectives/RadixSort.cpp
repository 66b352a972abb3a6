// A radix sort from the most significant digit. A *part* is a stretch of the
// list that holds the right entries, in any order. A long part is dealt into
// about as many buckets as it has entries, by the highest bits in which its
// ranks differ, and each bucket is a part in turn. One insertion sort of the
// whole list then orders the short ones.

#include "RadixSort.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// With more buckets, the ends at which they grow would not stay in the cache.
constexpr int kMostDigitBits = 11;
/// The longest part that is left to the insertion sort.
constexpr int kShortPart = 16;

namespace {
/// Ranks, each with the slot of its entry.
struct RankedSlots {
  void store(Expr i, Expr rank, Expr slot) const {
    ranks.store(i, rank);
    slots.store(i, slot);
  }

  Array ranks, slots;
};

class RadixSort {
public:
  RadixSort(const EntryArray &entries, Type rankType)
      : e(entries.blank().index.getEmitter()), team(e),
        list(allocate(entries, rankType)), spare(allocate(entries, rankType)),
        ends(team.allocate(1 << kMostDigitBits, e.getI32Type())),
        waiting(allocateFor(entries, e.getI32Type())) {}

  /// Within a step: sorts the first `size` items of `list`.
  void run(const Thread &thread, Expr size) const;

private:
  Emitter &e;
  Team team;

public:
  RankedSlots list;

private:
  /// An array with an element for each entry that may be sorted.
  Array allocateFor(const EntryArray &entries, Type type) const {
    if (cast<ArrayType>(entries.getValue().getType()).isShared())
      return team.allocate(std::max<int64_t>(entries.capacity(), 2), type);
    return team.allocateInWorkspace(1, type, Memory::Slots);
  }
  RankedSlots allocate(const EntryArray &entries, Type rankType) const {
    return {allocateFor(entries, rankType),
            allocateFor(entries, e.getI32Type())};
  }

  Expr split(const Thread &thread, Expr begin, Expr end, Expr top) const;
  Expr postpone(Expr begin, Expr end, Expr top) const;
  void insertEach(Expr size) const;

  RankedSlots spare;
  /// For each bucket, its count, and later where its next item goes.
  Array ends;
  /// A stack of the bounds of the long parts that are yet to be split. They are
  /// disjoint, so it needs fewer elements than the list.
  Array waiting;
};
} // namespace

/// Puts a part on the stack if it is long. Returns the new top.
Expr RadixSort::postpone(Expr begin, Expr end, Expr top) const {
  return e.choose(
      end - begin > kShortPart,
      [&]() -> Exprs {
        waiting.store(top, begin);
        waiting.store(top + 1, end);
        return {top + 2};
      },
      [&]() -> Exprs { return {top}; }, Likely::Else)[0];
}

/// Deals a part into buckets, and postpones those. Returns the new top.
Expr RadixSort::split(const Thread &thread, Expr begin, Expr end,
                      Expr top) const {
  Expr first = list.ranks[begin];
  Variable lowest(first), highest(first);
  e.loop(begin, end, 1, [&](Expr i) {
    Expr rank = list.ranks[i];
    lowest.set(min(lowest.get(), rank));
    highest.set(max(highest.get(), rank));
    spare.store(i, rank, list.slots[i]);
  });
  Expr low = lowest.get(), range = highest.get() - low;
  Expr rangeBits = bitWidth(range).resize(32);
  Expr digitBits = min(min(bitWidth(end - begin), kMostDigitBits), rangeBits);
  Expr shift = (rangeBits - digitBits).resize(low.getWidth());
  auto bucketOf = [&](Expr rank) { return ((rank - low) >> shift).resize(32); };
  // A part whose ranks are all equal gets no bucket, and so is done.
  Expr buckets = select(range != 0, bucketOf(highest.get()) + 1, 0);
  end = select(range != 0, end, begin);

  team.forEachInWarp(thread, 0, buckets,
                     [&](Expr bucket) { ends.store(bucket, e.i32(0)); });
  e.loop(begin, end, 1,
         [&](Expr i) { ends.add(bucketOf(spare.ranks[i]), e.i32(1)); });
  Variable taken(begin), newTop(top);
  e.loop(e.i32(0), buckets, 1, [&](Expr bucket) {
    Expr start = taken.get();
    taken.set(start + ends[bucket]);
    ends.store(bucket, start);
    newTop.set(postpone(start, taken.get(), newTop.get()));
  });
  e.loop(begin, end, 1, [&](Expr i) {
    Expr rank = spare.ranks[i];
    list.store(ends.add(bucketOf(rank), e.i32(1)), rank, spare.slots[i]);
  });
  return newTop.get();
}

void RadixSort::insertEach(Expr size) const {
  e.loop(e.i32(1), size, 1, [&](Expr i) {
    Expr rank = list.ranks[i], slot = list.slots[i];
    Expr place = e.loopWhile(
        {i},
        [&](const Exprs &gap) {
          return (gap[0] != 0) & (rank < list.ranks[max(gap[0], 1) - 1]);
        },
        [&](const Exprs &gap) -> Exprs {
          Expr before = gap[0] - 1;
          list.store(gap[0], list.ranks[before], list.slots[before]);
          return {before};
        })[0];
    list.store(place, rank, slot);
  });
}

void RadixSort::run(const Thread &thread, Expr size) const {
  e.loopWhile(
      {postpone(e.i32(0), size, e.i32(0))},
      [](const Exprs &top) { return top[0] != 0; },
      [&](const Exprs &top) -> Exprs {
        Expr rest = top[0] - 2;
        return {split(thread, waiting[rest], waiting[rest + 1], rest)};
      });
  insertEach(size);
}

void simt::sortByRadix(const EntryArray &entries, Expr size, OfEntry rankOf,
                       AtPlace place, bool) {
  Team team(size.getEmitter());
  RadixSort sort(entries, rankOf(entries.blank()).getType());
  team.forEach(0, size, [&](Expr slot) {
    sort.list.store(slot, rankOf(entries[slot]), slot);
  });
  team.step([&](const Thread &thread) { sort.run(thread, size); });
  team.forEach(0, size, [&](Expr i) { place(entries[sort.list.slots[i]], i); });
}
