// Finds a set's first n entries by reading the row in order, in rounds, until
// it has seen enough. A column's *depth* is its distance from the end of the
// row that is read first.

#include "Lowerings.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// The columns that a thread reads in the first round. A dense set ends the
/// search there, so the round is short, and every block makes it by itself.
constexpr int kColumnsAtFirst = 4;

/// The same for later rounds, which the blocks share. A small team has a short
/// row, and few registers.
static int countLaterColumns(const TeamSize &team) {
  return team.threads() > 256 ? 16 : 8;
}

namespace {
class Search {
public:
  Search(Emitter &e, ir::LocateOp op)
      : e(e), team(e), span(e, op.getSource()),
        fromLow(op.getFrom() == ir::End::Low), n(signedMax(e(op.getN()), 0)),
        size(span.end - span.begin),
        counts(team.allocate(team.warps(), e.getI32Type())),
        depthAfterNth(e.i32(0)) {}

  Exprs run();

private:
  Expr readRound(Expr start, Expr found, int columns, bool isShared);
  Expr findFirstDepth() const;
  Expr readHits(const Thread &thread, Expr start, int columns) const;

  Emitter &e;
  Team team;
  Span span;
  bool fromLow;
  Expr n, size;
  /// The entries that each warp found in this round.
  Array counts;
  /// Stays 0 in a warp that does not find the n-th entry.
  Variable depthAfterNth;
};
} // namespace

/// Bit i tells whether the set has an entry at the thread's i-th depth. A warp
/// reads neighbouring columns from `start` on.
Expr Search::readHits(const Thread &thread, Expr start, int columns) const {
  Expr hits = e.i32(0), first = start + thread.lane();
  for (int64_t i = 0; i < columns; ++i) {
    Expr depth = min(first + i * thread.lanes, size - 1);
    Expr kept =
        span.read(fromLow ? span.begin + depth : span.end - 1 - depth).kept;
    hits = select(kept, hits | (1 << i), hits);
  }
  Expr inside = (max(size, first) - first + (thread.lanes - 1)) / thread.lanes;
  return hits & ((e.i32(1) << min(inside, columns)) - 1);
}

/// The warp's columns up to and with its `need`-th hit, which must exist.
static Expr countColumns(const Thread &thread, Expr hits, Expr need) {
  Emitter &e = hits.getEmitter();
  auto lanesAt = [&](Expr i) { return thread.ballot(((hits >> i) & 1) != 0); };
  Exprs last = e.loopWhile(
      {e.i32(0), lanesAt(e.i32(0)), need},
      [](const Exprs &state) { return popCount(state[1]) < state[2]; },
      [&](const Exprs &state) -> Exprs {
        Expr next = state[0] + 1;
        return {next, lanesAt(next), state[2] - popCount(state[1])};
      });
  Expr i = last[0], upToOwn = last[1] << (e.i32(31) - thread.lane());
  return i * thread.lanes + 1 +
         popCount(thread.ballot(popCount(upToOwn) < last[2]));
}

/// Gives the entries found so far.
Expr Search::readRound(Expr start, Expr found, int columns, bool isShared) {
  int64_t perWarp = int64_t{team.lanes()} * columns;
  if (isShared)
    start = start + team.block() * (perWarp * team.warps());
  auto startOf = [&](const Thread &thread) {
    return start + thread.warp() * perWarp;
  };
  Exprs own = team.compute([&](const Thread &thread) -> Exprs {
    Expr hits = readHits(thread, startOf(thread), columns);
    Expr count = thread.warpReduce(Combiner::Add, popCount(hits));
    if (team.warps() > 1)
      e.when(thread.lane() == 0, [&] { counts.store(thread.warp(), count); });
    return {hits, count};
  });
  // The entries of the block's earlier warps, and of all.
  Exprs ofWarps = team.compute([&](const Thread &thread) -> Exprs {
    if (team.warps() == 1)
      return {e.i32(0), own[1]};
    Expr count = team.perWarp(thread, counts, 0);
    return {thread.warpReduce(Combiner::Add,
                              select(thread.lane() < thread.warp(), count, 0)),
            thread.warpReduce(Combiner::Add, count)};
  });
  auto [earlier, inRound] =
      isShared ? team.scanBlocks(ofWarps[1]) : std::pair(e.i32(0), ofWarps[1]);
  team.step([&](const Thread &thread) {
    Expr need = n - found - earlier - ofWarps[0];
    e.when(need - 1 < own[1], [&] {
      depthAfterNth.set(startOf(thread) + countColumns(thread, own[0], need));
    });
  });
  return found + inRound;
}

/// A sweep skips an empty stretch several times faster than rounds do.
Expr Search::findFirstDepth() const {
  Variable least(size);
  emitSweep(e, span.set, [&](Entry entry) {
    least.set(min(least.get(), fromLow ? entry.index - span.begin
                                       : span.end - 1 - entry.index));
  });
  return e(ReduceOp::create(e, Combiner::UMin, least.getValue(),
                            /*in_each_block=*/nullptr));
}

Exprs Search::run() {
  span.countRead();
  Expr zero = e.i32(0);
  Expr early = e.choose(
      (n != 0) & (size != 0),
      [&]() -> Exprs {
        return {readRound(zero, zero, kColumnsAtFirst, /*isShared=*/false)};
      },
      [&]() -> Exprs { return {zero}; }, Likely::Then)[0];

  auto depthInBlock = [&] {
    return team.acrossWarps(Combiner::UMax, team.compute([&](const Thread &) {
      return Exprs{depthAfterNth.get()};
    }));
  };
  // Both give the depths between which the entries lie, and their number.
  auto stop = [&]() -> Exprs { return {zero, depthInBlock()[0], n}; };
  auto goOn = [&]() -> Exprs {
    int columns = countLaterColumns(team);
    Expr perRound = team.blocks() * (int64_t{team.threads()} * columns);
    Expr start = e.choose(
        early != 0,
        [&]() -> Exprs { return {e.i32(team.threads()) * kColumnsAtFirst}; },
        [&]() -> Exprs { return {findFirstDepth()}; })[0];
    Expr found = e.loopWhile(
        {start, early},
        [&](const Exprs &state) { return (state[0] < size) & (state[1] < n); },
        [&](const Exprs &state) -> Exprs {
          return {state[0] + perRound,
                  readRound(state[0], state[1], columns, /*isShared=*/true)};
        })[1];
    Expr depth = depthInBlock()[0];
    if (team.isDistributed())
      depth = team.fetch(team.offer(Combiner::UMax, depth))[0];
    return {select(early != 0, zero, start), select(found < n, size, depth),
            min(found, n)};
  };
  Exprs range = e.choose(early >= n, stop, goOn, Likely::Then);
  if (fromLow)
    return {span.begin + range[0], span.begin + range[1], range[2]};
  return {span.end - range[1], span.end - range[0], range[2]};
}

/// A CPU's thread counts the entries in a stretch of columns at a time, and
/// then walks through the stretch that holds the n-th. Each block does all of
/// that.
static Exprs locateOnCpu(Emitter &e, ir::LocateOp op) {
  constexpr int kStretch = 256;
  Team team(e);
  Span span(e, op.getSource());
  span.countRead();
  bool fromLow = op.getFrom() == ir::End::Low;
  Expr n = signedMax(e(op.getN()), 0), size = span.end - span.begin;
  auto countAt = [&](Expr column) { return span.read(column).kept.resize(32); };
  // Both loops' state is a depth, and the entries before it.
  auto isShort = [&](const Exprs &state) {
    return (state[0] < size) & (state[1] < n);
  };
  Exprs last = team.compute([&](const Thread &thread) {
    Exprs start(4, e.i32(0));
    // The first loop also carries the state from before its latest stretch.
    Exprs passed =
        e.loopWhile(start, isShort, [&](const Exprs &state) -> Exprs {
          Expr next = min(state[0] + kStretch, size);
          Variable found(state[1]);
          team.forEachInWarp(
              thread, fromLow ? span.begin + state[0] : span.end - next,
              fromLow ? span.begin + next : span.end - state[0],
              [&](Expr column) { found.set(found.get() + countAt(column)); });
          return {next, found.get(), state[0], state[1]};
        });
    return e.loopWhile({passed[2], passed[3]}, isShort,
                       [&](const Exprs &state) -> Exprs {
                         Expr column = fromLow ? span.begin + state[0]
                                               : span.end - 1 - state[0];
                         return {state[0] + 1, state[1] + countAt(column)};
                       });
  });
  if (fromLow)
    return {span.begin, span.begin + last[0], last[1]};
  return {span.end - last[0], span.end, last[1]};
}

Exprs simt::lowerLocate(Emitter &e, ir::LocateOp op) {
  return Team(e).isCpu() ? locateOnCpu(e, op) : Search(e, op).run();
}
