// Finds a set's first n entries by reading the row in order, one column for
// each thread at a time, until it has seen enough.

#include "Probes.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

Exprs simt::lowerLocate(Emitter &e, ir::LocateOp op) {
  Team team(e);
  Span span(e, op.getSource());
  span.countRead();
  bool fromLow = op.getFrom() == ir::End::Low;
  Expr n = signedMax(e(op.getN()), 0), size = span.end - span.begin;
  Array counts = Array::allocate(e, team.warps(), e.getI32Type());
  Array depthOfNth = Array::allocate(e, 1, e.getI32Type());

  auto isEntry = [&](Expr depth) {
    return e.choose(
        depth < size,
        [&]() -> Exprs {
          return {span.read(fromLow ? span.begin + depth : span.end - 1 - depth)
                      .kept};
        },
        [&]() -> Exprs { return {e.boolean(false)}; })[0];
  };

  auto readChunk = [&](const Exprs &state) -> Exprs {
    Expr depth = state[0], found = state[1];
    Expr votes = team.compute([&](const Thread &thread) -> Exprs {
      Expr votes = warp::ballot(isEntry(depth + thread.id));
      e.when(thread.lane() == 0,
             [&] { counts.store(thread.warp(), popCount(votes)); });
      return {votes};
    })[0];
    Expr inChunk = team.compute([&](const Thread &thread) -> Exprs {
      Expr count = team.perWarp(thread, counts, 0);
      Expr inEarlierWarps = warp::reduce(
          Combiner::Add, select(thread.lane() < thread.warp(), count, 0));
      // This lane's vote moves to the top bit, and later lanes' fall off.
      Expr upToHere = votes << (e.i32(kWarpSize - 1) - thread.lane());
      e.when(signedLess(upToHere, 0) &
                 (found + inEarlierWarps + popCount(upToHere) == n),
             [&] { depthOfNth.store(0, depth + thread.id + 1); });
      return {warp::reduce(Combiner::Add, count)};
    })[0];
    return {depth + team.threads(), found + inChunk};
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
