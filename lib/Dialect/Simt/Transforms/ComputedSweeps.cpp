#include "ComputedSweeps.h"

#include "Appends.h"
#include "topk/Dialect/Simt/Utils/Segments.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Calls `round` with the first index of each of the block's runs of `length`
/// indices. All of its threads take part in each.
static void forRuns(Emitter &e, const Span &span, Expr length,
                    function_ref<void(Expr)> round) {
  Team team(e);
  std::optional<int64_t> size = span.knownSize();
  if (size && size <= getConstantIntValue(Value(length)) &&
      !team.isDistributed())
    return round(span.begin);
  e.loop(span.begin + team.block() * length, span.end, team.blocks() * length,
         round);
}

/// Acts on the entries that are kept, at a cost that follows their number.
static void actOnHits(Emitter &e, ArrayRef<Viewed> batch,
                      function_ref<void(Expr)> actOn) {
  Expr hits = e.i32(0);
  for (auto [i, viewed] : llvm::enumerate(batch))
    hits = select(viewed.kept, hits | (int64_t{1} << i), hits);
  e.loopWhile(
      {hits}, [](const Exprs &state) { return state[0] != 0; },
      [&](const Exprs &state) -> Exprs {
        Expr i = leadingZeros(state[0]) ^ 31;
        actOn(i);
        return {state[0] ^ (e.i32(1) << i)};
      });
}

static void sweepRange(Emitter &e, SweepOp sweep, const Span &span) {
  Team team(e);
  Region &body = sweep.getRegion();
  int64_t depth = isHot(e.getBlock()) ? span.rangeDepth(team) : 1;
  auto act = [&](Entry entry) { e.evaluate(body, entry.score, entry.index); };
  team.step([&](const Thread &thread) {
    forRuns(e, span, e.i32(depth * team.threads()), [&](Expr first) {
      auto indexOf = [&](Expr i) {
        return first + thread.id + i * team.threads();
      };
      SmallVector<Viewed> batch;
      for (int64_t i = 0; i < depth; ++i)
        batch.push_back(span.readIf(e.boolean(true), indexOf(e.i32(i))));
      if (depth > 1 && !getAppends(body.front()).empty())
        return actOnHits(e, batch,
                         [&](Expr i) { act(span.read(indexOf(i)).entry); });
      for (const Viewed &viewed : batch)
        e.when(viewed.kept, [&] { act(viewed.entry); });
    });
  });
}

static void sweepSegments(Emitter &e, SweepOp sweep, const Span &span,
                          const Segments &segments) {
  Team team(e);
  Expr lanes = segments.lanes();
  team.step([&](const Thread &thread) {
    forRuns(e, span, e.i32(team.threads()) / lanes, [&](Expr first) {
      Expr segment = first + thread.id / lanes;
      Expr last = min(segment, span.end - 1);
      e.when(first + thread.warp() * (e.i32(team.lanes()) / lanes) < span.end,
             [&] {
               Viewed viewed =
                   span.view(segments.foldTogether(thread, last), segment);
               Expr owns =
                   (segment < span.end) & ((thread.id & (lanes - 1)) == 0);
               e.when(owns & viewed.kept, [&] {
                 e.evaluate(sweep.getRegion(), viewed.entry.score, segment);
               });
             });
    });
  });
}

void simt::sweepComputed(Emitter &e, SweepOp sweep, const Span &span) {
  // Less than a warp may have too few lanes to share a segment.
  if (auto segments = span.root.getDefiningOp<ir::SegmentsOp>();
      segments && Team(e).lanes() == kWarpSize)
    return sweepSegments(e, sweep, span, Segments(e, segments));
  sweepRange(e, sweep, span);
}
