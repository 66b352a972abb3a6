#include "Ranking.h"

#include "topk/Support/Schedule.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

Expr simt::lastRank(Expr like) { return like.like(-1) >> 1; }

Expr simt::countBelow(const Array &ranks, Expr rank, Expr begin, Expr end,
                      int step) {
  Emitter &e = rank.getEmitter();
  Variable below(e.i32(0));
  e.loop(begin, end, step, [&](Expr group) {
    for (int i = 0; i < kRankGroup; ++i) {
      // Ranks have a clear top bit, so a difference's sign compares them.
      Expr difference = ranks[(group & -kRankGroup) | i] - rank;
      below.set(below.get() + (difference >> (rank.getWidth() - 1)).resize(32));
    }
  });
  return below.get();
}

/// A CPU's thread compares a vector of ranks with each of the others.
static void rankEachOnCpu(Expr size, int64_t most, Type rankType,
                          EntryAt entryAt, OfEntry rankOf, AtPlace action) {
  Emitter &e = size.getEmitter();
  Team team(e);
  Array ranks = team.allocate(llvm::alignTo(most, kSimdLanes), rankType);
  team.forEach(0, size,
               [&](Expr slot) { ranks.store(slot, rankOf(entryAt(slot))); });
  team.forEach(0, size, [&](Expr slot) {
    Expr rank = ranks[slot];
    Expr below =
        e.loopWith(e.i32(0), size, rank.like(0), [&](Expr other, Expr sum) {
          // Ranks have a clear top bit, and only signed vectors compare at
          // once.
          return sum + signedLess(ranks[other], rank).resize(sum.getWidth());
        });
    action(entryAt(slot), below.resize(32));
  });
}

void simt::rankEach(Expr size, int64_t most, Type rankType, EntryAt entryAt,
                    OfEntry rankOf, AtPlace action) {
  Emitter &e = size.getEmitter();
  Team team(e);
  if (team.isCpu())
    return rankEachOnCpu(size, most, rankType, entryAt, rankOf, action);
  Array ranks = team.allocate(
      llvm::divideCeilSigned(most, kRankGroup) * kRankGroup, rankType);
  team.forEach(0, (size + (kRankGroup - 1)) & -kRankGroup, [&](Expr slot) {
    Expr rank = rankOf(entryAt(min(slot, size - 1)));
    ranks.store(slot, select(slot < size, rank, lastRank(rank)));
  });

  // With threads to spare, some lanes share an entry's comparisons.
  int lanes = std::clamp(team.threads() / ir::kMaxDirectEntries, 1, 4);
  team.step([&](const Thread &thread) {
    int perWarp = team.lanes() / lanes;
    e.loop(thread.warp() * perWarp, size, team.warps() * perWarp,
           [&](Expr first) {
             Expr slot = first + thread.lane() / lanes,
                  part = thread.lane() & (lanes - 1);
             Expr filled = min(slot, size - 1);
             Entry entry = entryAt(filled);
             Expr below = countBelow(ranks, ranks[filled], part * kRankGroup,
                                     size, lanes * kRankGroup);
             Expr place = thread.warpReduce(ir::Combiner::Add, below, lanes);
             e.when((slot < size) & (part == 0), [&] { action(entry, place); });
           });
  });
}
