// Finds a set's first n entries by reading the row in order, a few columns
// for each thread at a time, until it has seen enough. The blocks of a grid
// read different columns; those of a cluster are so few that each reads them
// all.

#include "Lowerings.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

constexpr int kColumnsPerThread = 4;

Exprs simt::lowerLocate(Emitter &e, ir::LocateOp op) {
  Team team(e);
  Span span(e, op.getSource());
  span.countRead();
  bool fromLow = op.getFrom() == ir::End::Low;
  Expr n = signedMax(e(op.getN()), 0), size = span.end - span.begin;
  Array counts = team.allocate(team.warps(), e.getI32Type());
  Array depthOfNth = team.isGrid() ? team.allocateInWorkspace(1, e.getI32Type())
                                   : team.allocate(1, e.getI32Type());
  int64_t perBlock = int64_t{team.threads()} * kColumnsPerThread;
  Expr start = team.isGrid() ? team.block() * perBlock : e.i32(0);
  Expr perRound = team.isGrid() ? team.blocks() * perBlock : e.i32(perBlock);

  // 1 if the set has an entry that many columns from the end that is read
  // first.
  auto entriesAt = [&](Expr depth) {
    Expr inside = min(depth, size - 1);
    Expr kept =
        span.read(fromLow ? span.begin + inside : span.end - 1 - inside).kept;
    return (kept & (depth < size)).resize(32);
  };

  auto readChunk = [&](const Exprs &state) -> Exprs {
    Expr found = state[1];
    auto depthOf = [&](const Thread &thread) {
      return state[0] + start + thread.id * kColumnsPerThread;
    };
    // The entries in the warp's columns before each of this thread's, and
    // after.
    Exprs seen = team.compute([&](const Thread &thread) {
      Exprs sums{e.i32(0)};
      for (int i = 0; i < kColumnsPerThread; ++i)
        sums.push_back(sums.back() + entriesAt(depthOf(thread) + i));
      Expr before = thread.warpScan(sums.back()) - sums.back();
      for (Expr &sum : sums)
        sum = sum + before;
      e.when(thread.lane() == team.lanes() - 1,
             [&] { counts.store(thread.warp(), sums.back()); });
      return sums;
    });
    // The entries of the block's earlier warps, and of all.
    Exprs ofWarps = team.compute([&](const Thread &thread) -> Exprs {
      Expr count = team.perWarp(thread, counts, 0);
      return {
          thread.warpReduce(Combiner::Add,
                            select(thread.lane() < thread.warp(), count, 0)),
          thread.warpReduce(Combiner::Add, count)};
    });
    auto [earlier, inRound] = team.isGrid() ? team.scanGrid(ofWarps[1])
                                            : std::pair(e.i32(0), ofWarps[1]);
    team.step([&](const Thread &thread) {
      Expr need = n - found - earlier - ofWarps[0];
      e.when((seen.front() < need) & (need <= seen.back()), [&] {
        Expr depth = depthOf(thread);
        for (Expr sum : ArrayRef(seen).drop_back())
          depth = depth + (sum < need).resize(32);
        depthOfNth.store(0, depth);
      });
    });
    return {state[0] + perRound, found + inRound};
  };

  Expr found = e.loopWhile(
      {e.i32(0), e.i32(0)},
      [&](const Exprs &state) { return (state[0] < size) & (state[1] < n); },
      readChunk)[1];
  Expr depth = e.choose((n > 0) & (found >= n),
                        [&]() -> Exprs { return {depthOfNth[0]}; },
                        [&]() -> Exprs { return {select(n > 0, size, 0)}; })[0];
  if (fromLow)
    return {span.begin, span.begin + depth, min(found, n)};
  return {span.end - depth, span.end, min(found, n)};
}
