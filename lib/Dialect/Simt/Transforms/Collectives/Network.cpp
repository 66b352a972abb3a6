// The team keeps sorted *lists* of the lowest ranks so far. A list is a run of
// registers in each of a *group* of lanes, lowest lane first. To keep the lower
// half of two lists, each rank meets its mirror image in the other list. The
// lower of each pair then form a bitonic sequence, which a short network sorts.

#include "Network.h"

#include <bit>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

//===----------------------------------------------------------------------===//
// Networks
//===----------------------------------------------------------------------===//

static void order(Expr &low, Expr &high) {
  Expr swaps = high < low;
  std::tie(low, high) =
      low.getWidth() <= 32
          ? std::pair(min(low, high), max(low, high))
          : std::pair(select(swaps, high, low), select(swaps, low, high));
}

/// Batcher's odd-even merge sort, which takes fewer comparisons than a bitonic
/// one. The size is a power of two.
static void sortRegisters(MutableArrayRef<Expr> ranks) {
  size_t size = ranks.size();
  for (size_t merged = 1; merged < size; merged *= 2)
    for (size_t step = merged; step != 0; step /= 2)
      for (size_t i = step % merged; i + step < size; ++i)
        if ((i - step % merged) / step % 2 == 0 &&
            i / (2 * merged) == (i + step) / (2 * merged))
          order(ranks[i], ranks[i + step]);
}

namespace {
/// The operations on lists, within a step.
struct Lists {
  /// The run of the lane `lane ^ distance`, in reverse. With a distance of 0,
  /// that is this lane's own.
  Exprs mirror(ArrayRef<Expr> run, int distance) const {
    return llvm::map_to_vector<4>(llvm::reverse(run), [&](Expr rank) {
      return distance == 0 ? rank : thread.exchange(rank, distance);
    });
  }

  /// Of each pair, the lanes without the bit `distance` keep the lower rank,
  /// and the others the higher.
  void split(Exprs &run, ArrayRef<Expr> theirs, int distance) const {
    Expr keepsLower = (thread.lane() & distance) == 0;
    for (auto [own, other] : llvm::zip(run, theirs))
      own = select((other < own) == keepsLower, other, own);
  }

  /// Sorts the bitonic sequence that each group of `lanes` holds.
  void sortBitonic(Exprs &run, int lanes) const {
    for (int distance = lanes / 2; distance != 0; distance /= 2)
      split(
          run,
          llvm::map_to_vector(
              run, [&](Expr rank) { return thread.exchange(rank, distance); }),
          distance);
    for (size_t step = run.size() / 2; step != 0; step /= 2)
      for (size_t i = 0; i < run.size(); ++i)
        if ((i & step) == 0)
          order(run[i], run[i + step]);
  }

  /// Makes a list of each group's runs.
  Exprs sort(ArrayRef<Expr> unsorted) const {
    Exprs run(unsorted);
    sortRegisters(run);
    for (int lanes = 2; lanes <= group; lanes *= 2) {
      split(run, mirror(run, lanes - 1), lanes / 2);
      sortBitonic(run, lanes / 2);
    }
    return run;
  }

  /// Merges two lists, and keeps the lower half of the result. `list` is this
  /// group's, and `other` is read from the group of the lane `lane ^ distance`.
  Exprs keepLowest(Exprs list, ArrayRef<Expr> other, int distance) const {
    for (auto [own, theirs] :
         llvm::zip(list, mirror(other, distance | (group - 1))))
      own = min(own, theirs);
    sortBitonic(list, group);
    return list;
  }

  const Thread &thread;
  int group;
};

//===----------------------------------------------------------------------===//
// The op
//===----------------------------------------------------------------------===//

/// Ranks with the key in the high bits and the slot in the low `slotBits`. The
/// value `none`, with all bits set, stands for a slot that has no entry. No
/// entry's rank equals it.
class Ranks {
public:
  Ranks(Emitter &e, RankLowestOp op, unsigned slotBits)
      : e(e), op(op), slotBits(slotBits),
        none(e.constant(
            e.getIntegerType(std::bit_ceil(getKeyWidth(op) + slotBits)), -1)) {}

  static unsigned getKeyWidth(RankLowestOp op) {
    return op.getKey()
        .front()
        .back()
        .getOperand(0)
        .getType()
        .getIntOrFloatBitWidth();
  }

  Expr at(Expr slot) const {
    Exprs read = e.evaluate(op.getRead(), slot);
    Expr key = e.evaluate(op.getKey(), read[1], read[2])[0];
    unsigned width = none.getWidth();
    return select(read[0],
                  (key.resize(width) << slotBits) | orient(slot).resize(width),
                  none);
  }

  /// The low bits of a rank, which are all that `act` needs.
  Expr tagOf(Expr rank) const { return rank.resize(slotBits).resize(32); }

  void act(Expr tag, Expr place) const {
    Exprs read = e.evaluate(op.getRead(), orient(tag));
    e.evaluate(op.getAction(), {read[1], read[2], place});
  }

  Expr getNone() const { return none; }

private:
  /// Counts slots from the end that wins ties, or undoes that.
  Expr orient(Expr slot) const {
    return op.getTies() == ir::End::Low ? slot : e(op.getSize()) - 1 - slot;
  }

  Emitter &e;
  mutable RankLowestOp op;
  unsigned slotBits;
  Expr none;
};

class RankLowest {
public:
  RankLowest(Emitter &e, RankLowestOp op)
      : e(e), op(op), team(e), n(e(op.getN())), size(e(op.getSize())),
        depth(4 * team.schedule().getLoads()),
        most(std::bit_floor(
            std::clamp<unsigned>(op.getMost(), 1, depth * team.lanes()))),
        run(std::min(most, depth)), group(most / run) {}

  Expr lower() {
    // Ranks of one word take a third of the instructions.
    bool isNarrow = Ranks::getKeyWidth(op) <= 16;
    Expr suits = (min(n, size) <= limitCapacity(e, most)) &
                 (isNarrow ? size <= UINT16_MAX : e.boolean(true));
    return e.choose(
        suits,
        [&]() -> Exprs {
          return {byNetworks(Ranks(e, op, isNarrow ? 16 : 32))};
        },
        [&]() -> Exprs { return {oneByOne(Ranks(e, op, 32))}; },
        Likely::Then)[0];
  }

private:
  Exprs findLowest(const Thread &thread, const Ranks &ranks);
  Expr byNetworks(const Ranks &ranks);
  Expr oneByOne(const Ranks &ranks);

  Emitter &e;
  RankLowestOp op;
  Team team;
  Expr n, size;
  /// A lane reads `depth` slots at once. A list has `most` ranks: `run` of them
  /// in each of `group` lanes.
  int depth, most, run, group;
};
} // namespace

/// Leaves every group with the list of the lowest ranks of all.
Exprs RankLowest::findLowest(const Thread &thread, const Ranks &ranks) {
  Lists lists{thread, group};
  Exprs state(run, ranks.getNone());
  state.push_back(e.i32(0));
  Exprs lowest = e.loopWhile(
      state, [&](const Exprs &state) { return state.back() < size; },
      [&](const Exprs &state) {
        Expr first = state.back();
        Exprs batch;
        for (int64_t i = 0; i < depth; ++i)
          batch.push_back(ranks.at(
              addWithoutWrap(first + thread.lane(), e.i32(i * team.lanes()))));
        Exprs list = lists.sort(ArrayRef(batch).take_front(run));
        for (int i = run; i < depth; i += run)
          list = lists.keepLowest(list,
                                  lists.sort(ArrayRef(batch).slice(i, run)), 0);
        Exprs next = e.choose(
            first == 0, [&] { return list; },
            [&] {
              return lists.keepLowest(list, ArrayRef(state).drop_back(), 0);
            });
        next.push_back(first + int64_t{depth} * team.lanes());
        return next;
      });
  lowest.pop_back();
  for (int distance = group; distance < team.lanes(); distance *= 2)
    lowest = lists.keepLowest(lowest, lowest, distance);
  return lowest;
}

Expr RankLowest::byNetworks(const Ranks &ranks) {
  // A lane holds consecutive places. With several lanes, the list goes through
  // shared memory, so that neighbouring lanes act on neighbouring places, and
  // their writes coalesce.
  bool isAlone = team.lanes() == 1;
  Array tags = isAlone ? Array() : team.allocate(most, e.getI32Type());
  Expr found = team.compute([&](const Thread &thread) -> Exprs {
    Exprs lowest = findLowest(thread, ranks);
    Expr entries = size;
    if (!op.getDense()) {
      entries = e.i32(0);
      for (Expr rank : lowest)
        entries = entries + (rank != ranks.getNone()).resize(32);
      entries = thread.warpReduce(Combiner::Add, entries, group);
    }
    Expr count = min(n, entries);
    if (isAlone)
      for (int place = 0; place < run; ++place)
        e.when(count > place,
               [&] { ranks.act(ranks.tagOf(lowest[place]), e.i32(place)); });
    else
      e.when(thread.lane() < group, [&] {
        for (int i = 0; i < run; ++i)
          tags.store(thread.lane() * run + i, ranks.tagOf(lowest[i]));
      });
    return {count};
  })[0];
  if (!isAlone)
    team.forEach(0, found, [&](Expr place) { ranks.act(tags[place], place); });
  return found;
}

/// Reads all slots for each place, and needs no memory.
Expr RankLowest::oneByOne(const Ranks &ranks) {
  Expr none = ranks.getNone();
  return team.compute([&](const Thread &thread) -> Exprs {
    // The state is the next place, and the least rank that may take it.
    return {e.loopWhile(
        {e.i32(0), none.like(0)},
        [&](const Exprs &state) { return (state[0] < n) & (state[1] != none); },
        [&](const Exprs &state) -> Exprs {
          Variable own(none);
          e.loop(thread.lane(), size, team.lanes(), [&](Expr slot) {
            Expr rank = ranks.at(slot);
            own.set(min(own.get(), select(rank >= state[1], rank, none)));
          });
          Expr lowest = thread.warpReduce(Combiner::UMin, own.get());
          Expr exists = lowest != none;
          e.when(exists & (thread.lane() == 0),
                 [&] { ranks.act(ranks.tagOf(lowest), state[0]); });
          return {state[0] + exists.resize(32),
                  select(exists, lowest + 1, none)};
        })[0]};
  })[0];
}

Exprs simt::lowerRankLowest(Emitter &e, RankLowestOp op) {
  return {RankLowest(e, op).lower()};
}
