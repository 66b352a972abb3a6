// The team keeps a sorted list of the lowest ranks so far, in registers. It
// sorts each batch of the row, merges it with the list, and drops the upper
// half.

#include "Network.h"

#include "Lists.h"
#include "Rounds.h"

#include <bit>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

namespace {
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

  /// A *tag* is a slot, counted from the end that wins ties.
  Exprs read(Expr tag) const { return e.evaluate(op.getRead(), orient(tag)); }

  /// The rank of a tag, given what `read` gave for it.
  Expr at(Expr tag, const Exprs &read) const {
    Expr key = e.evaluate(op.getKey(), read[1], read[2])[0];
    unsigned width = none.getWidth();
    return select(read[0], (key.resize(width) << slotBits) | tag.resize(width),
                  none);
  }

  Expr keyOf(Expr rank) const {
    return (rank >> slotBits).resize(getKeyWidth(op));
  }
  Expr tagOf(Expr rank) const { return rank.resize(slotBits).resize(32); }

  void act(Expr tag, Expr place) const {
    Exprs entry = read(tag);
    e.evaluate(op.getAction(), {entry[1], entry[2], place});
  }

  Expr getNone() const { return none; }

private:
  Expr orient(Expr tag) const {
    return op.getTies() == ir::End::Low ? tag : e(op.getSize()) - 1 - tag;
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
        depth((team.isCpu() ? 8 : 4) * team.schedule().getLoads()),
        most(std::bit_floor(
            std::clamp<unsigned>(op.getMost(), 1, depth * team.lanes()))),
        hasQueue(team.lanes() > 1 && readsStridedMatrix()),
        run(hasQueue ? std::max(most / team.lanes(), 1)
                     : std::min(most, depth)),
        group(most / run) {}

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
  bool readsStridedMatrix();
  Exprs readBatch(const Thread &thread, const Ranks &ranks, Expr first);
  Exprs joinGroups(const Thread &thread, Exprs list);
  Exprs findLowest(const Thread &thread, const Ranks &ranks);
  Exprs findLowestByQueue(const Ranks &ranks);
  Exprs drain(const Array &queue, Expr count, const Exprs &list, Expr none);
  Expr byNetworks(const Ranks &ranks);
  Expr oneByOne(const Ranks &ranks);

  Emitter &e;
  RankLowestOp op;
  Team team;
  Expr n, size;
  /// A lane reads `depth` slots at once. A list has `most` ranks: `run` of them
  /// in each of `group` lanes.
  int depth, most;
  /// Strided rows share a warp however long they are, so that their loads
  /// coalesce.
  bool hasQueue;
  int run, group;
};
} // namespace

bool RankLowest::readsStridedMatrix() {
  auto check = [](GlobalLoadOp load) {
    return WalkResult(failure(load.getMatrix().getType().getStrided()));
  };
  return op.getRead().walk(check).wasInterrupted();
}

/// All loads come before any rank, or the assembler would wait for each in
/// turn.
Exprs RankLowest::readBatch(const Thread &thread, const Ranks &ranks,
                            Expr first) {
  SmallVector<std::pair<Expr, Exprs>> reads;
  for (int64_t i = 0; i < depth; ++i) {
    Expr tag = addWithoutWrap(first + thread.lane(), e.i32(i * team.lanes()));
    reads.emplace_back(tag, ranks.read(tag));
  }
  return llvm::map_to_vector<4>(reads, [&](const auto &read) {
    return ranks.at(read.first, read.second);
  });
}

/// Leaves every group with the lowest ranks of all the groups' lists.
Exprs RankLowest::joinGroups(const Thread &thread, Exprs list) {
  for (int distance = group; distance < team.lanes(); distance *= 2)
    list = Lists(thread, group).keepLowest(list, list, distance);
  return list;
}

/// Leaves every group with the list of the lowest ranks of all.
Exprs RankLowest::findLowest(const Thread &thread, const Ranks &ranks) {
  Lists lists(thread, group);
  Exprs state(run, ranks.getNone());
  state.push_back(e.i32(0));
  Exprs lowest = e.loopWhile(
      state, [&](const Exprs &state) { return state.back() < size; },
      [&](const Exprs &state) {
        Expr first = state.back();
        Exprs batch = readBatch(thread, ranks, first);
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
  return joinGroups(thread, lowest);
}

/// Merges the queue's `count` ranks into the list, which every group holds.
Exprs RankLowest::drain(const Array &queue, Expr count, const Exprs &list,
                        Expr none) {
  return team.compute([&](const Thread &thread) {
    Lists lists(thread, group);
    // The groups' lists will be joined, so only one may keep the old ranks.
    Exprs state = llvm::map_to_vector<4>(list, [&](Expr rank) {
      return select(thread.lane() < group, rank, none);
    });
    state.push_back(e.i32(0));
    state = e.loopWhile(
        state, [&](const Exprs &state) { return state.back() < count; },
        [&](const Exprs &state) {
          Exprs taken;
          for (int64_t i = 0; i < run; ++i) {
            Expr slot = state.back() + thread.lane() + i * team.lanes();
            taken.push_back(
                select(slot < count, queue[min(slot, count - 1)], none));
          }
          Exprs next = lists.keepLowest(lists.sort(taken),
                                        ArrayRef(state).drop_back(), 0);
          next.push_back(state.back() + int64_t{run} * team.lanes());
          return next;
        });
    state.pop_back();
    return joinGroups(thread, state);
  });
}

/// The same for a row of any length. Once the list is full, few ranks beat its
/// last. Those wait in a queue, so that a network runs for many batches at
/// once.
Exprs RankLowest::findLowestByQueue(const Ranks &ranks) {
  Expr none = ranks.getNone();
  int64_t full = int64_t{run} * team.lanes(),
          batch = int64_t{depth} * team.lanes();
  Array queue = team.allocate(full + batch, none.getType());
  // The state is the next slot to read, the ranks in the queue, the slot at
  // which the queue is next due to be drained, the list's last rank, and the
  // list.
  Exprs state{e.i32(0), e.i32(0), e.i32(0), none};
  state.append(run, none);
  state = e.loopWhile(
      state, [&](const Exprs &state) { return state[0] < size; },
      [&](const Exprs &state) {
        Expr next = state[0] + batch, due = state[2], last = state[3];
        Exprs list(drop_begin(state, 4));
        Expr count = team.compute([&](const Thread &thread) -> Exprs {
          Exprs read = readBatch(thread, ranks, state[0]);
          // These tags are later than any in the list, and so lose all ties.
          // Ties at key 0 still pass, which costs only time.
          Expr worst = ranks.keyOf(last);
          worst = select(last == none, worst, max(worst, 1) - 1);
          auto passes = [&](Expr rank) { return ranks.keyOf(rank) <= worst; };
          Expr hits = e.i32(0);
          for (Expr rank : read)
            hits = hits + passes(rank).resize(32);
          Expr end = state[1] + thread.warpScan(hits), slot = end - hits;
          for (Expr rank : read) {
            e.when(passes(rank), [&] { queue.storeExclusive(slot, rank); });
            slot = slot + passes(rank).resize(32);
          }
          return {thread.readLane(end, e.i32(team.lanes() - 1))};
        })[0];
        // The rows of a warp take turns if they drain at different times, so
        // they drain on a timetable. In a row of random order, the queue is
        // then about half full.
        Expr isDue = next >= min(due, size);
        Exprs result{next};
        result.append(e.choose(
            isDue | (count > full),
            [&] {
              Exprs merged = drain(queue, count, list, none);
              Expr newLast = team.compute([&](const Thread &thread) -> Exprs {
                return {thread.readLane(merged.back(), e.i32(group - 1))};
              })[0];
              Exprs after{e.i32(0), select(isDue, next + next / 2, due),
                          newLast};
              after.append(merged);
              return after;
            },
            [&] {
              Exprs after{count, due, last};
              after.append(list);
              return after;
            }));
        return result;
      });
  return Exprs(drop_begin(state, 4));
}

Expr RankLowest::byNetworks(const Ranks &ranks) {
  // A lane holds consecutive places. With several lanes, the list goes through
  // shared memory, so that neighbouring lanes act on neighbouring places, and
  // their writes coalesce.
  bool isAlone = team.lanes() == 1;
  Array tags = isAlone ? Array() : team.allocate(most, e.getI32Type());
  Exprs lowest = hasQueue ? findLowestByQueue(ranks)
                          : team.compute([&](const Thread &thread) {
                              return findLowest(thread, ranks);
                            });
  Expr found = team.compute([&](const Thread &thread) -> Exprs {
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
          e.loop(thread.lane(), size, team.lanes(), [&](Expr tag) {
            Expr rank = ranks.at(tag, ranks.read(tag));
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
  if (suitsRounds(e, op))
    return {rankByRounds(e, op)};
  return {RankLowest(e, op).lower()};
}
