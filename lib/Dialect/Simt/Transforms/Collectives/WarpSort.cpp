// A network on single words takes a third of the instructions of one on whole
// ranks. Each word therefore holds only a *digit* of its entry's rank, above
// the entry's place so far. The first pass sorts by the highest digit in which
// the ranks differ, which nearly always tells all of them apart. If it does
// not, further passes sort by each digit from the lowest up, as a radix sort
// does.

#include "WarpSort.h"

#include "Lists.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

constexpr int64_t kMostPerLane = 16;

bool simt::canSortInRegisters(const TeamSize &team, int64_t most) {
  return team.threads() == kWarpSize && most <= kMostPerLane * team.lanes();
}

namespace {
class WarpSort {
public:
  WarpSort(Expr size, int64_t most, EntryAt entryAt, OfEntry rankOf)
      : e(size.getEmitter()), team(e), size(size), entryAt(entryAt),
        rankOf(rankOf),
        places(llvm::PowerOf2Ceil(std::max<int64_t>(most, team.lanes()))),
        run(places / team.lanes()), placeBits(llvm::Log2_64(places)),
        digitBits(32 - placeBits),
        order(team.allocate(places, e.getI32Type())) {}

  void sort(AtPlace place);

private:
  Expr sortByDigit(Expr lowest, Expr shift);

  Emitter &e;
  Team team;
  Expr size;
  EntryAt entryAt;
  OfEntry rankOf;
  int64_t places, run, placeBits, digitBits;
  /// The slot of the entry at each place.
  Array order;
};
} // namespace

/// Sorts stably by the digit at bit `shift` of each rank's excess over
/// `lowest`. Returns whether two entries have the same digit.
Expr WarpSort::sortByDigit(Expr lowest, Expr shift) {
  Exprs slots = team.compute([&](const Thread &thread) {
    Exprs words;
    for (int64_t i = 0; i < run; ++i) {
      Expr place = thread.lane() + i * team.lanes();
      Expr excess = rankOf(entryAt(order[min(place, size - 1)])) - lowest;
      Expr digit = (excess >> shift.resize(excess.getWidth())).resize(32);
      words.push_back((select(place < size, digit, -1) << placeBits) | place);
    }
    words = Lists(thread, team.lanes()).sort(words);

    Expr next =
        thread.readLane(words[0], (thread.lane() + 1) & (team.lanes() - 1));
    Expr ties = e.boolean(false);
    Exprs results;
    for (int64_t i = 0; i < run; ++i) {
      Expr differences = words[i] ^ (i + 1 < run ? words[i + 1] : next);
      ties = ties |
             ((differences < places) & (thread.lane() * run + (i + 1) < size));
      results.push_back(order[words[i] & (places - 1)]);
    }
    results.push_back(thread.ballot(ties) != 0);
    return results;
  });
  team.step([&](const Thread &thread) {
    for (int64_t i = 0; i < run; ++i)
      order.store(thread.lane() * run + i, slots[i]);
  });
  return slots.back();
}

void WarpSort::sort(AtPlace place) {
  Exprs range = team.compute([&](const Thread &thread) -> Exprs {
    Expr low, high;
    for (int64_t i = 0; i < run; ++i) {
      Expr slot = thread.lane() + i * team.lanes();
      order.store(slot, slot);
      Expr rank = rankOf(entryAt(min(slot, size - 1)));
      low = i == 0 ? rank : min(low, rank);
      high = i == 0 ? rank : max(high, rank);
    }
    return {thread.warpReduce(Combiner::UMin, low),
            thread.warpReduce(Combiner::UMax, high)};
  });
  Expr spread = range[1] - range[0];
  Expr bits = bitWidth(spread | 1).resize(32);

  // The state is the bit at which the next digit starts, and whether that pass
  // is the first.
  e.loopWhile(
      {max(bits, digitBits) - digitBits, e.boolean(true)},
      [&](const Exprs &state) { return state[0] < bits; },
      [&](const Exprs &state) -> Exprs {
        Expr shift = state[0], isFirst = state[1];
        Expr ties = sortByDigit(range[0], shift);
        Expr restarts = isFirst & ties & (shift != 0);
        return {select(restarts, e.i32(0), shift + digitBits),
                e.boolean(false)};
      });
  team.forEach(0, size, [&](Expr own) { place(entryAt(order[own]), own); });
}

int64_t simt::limitComparedEntries(const TeamSize &team, int64_t most) {
  constexpr int64_t kMostByWarp = 32;
  return canSortInRegisters(team, most) ? std::min(most, kMostByWarp) : most;
}

void simt::sortInRegisters(Expr size, int64_t most, EntryAt entryAt,
                           OfEntry rankOf, AtPlace place) {
  WarpSort(size, most, entryAt, rankOf).sort(place);
}
