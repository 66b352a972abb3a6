#include "ComputedSweeps.h"

#include "Appends.h"
#include "LazyViews.h"
#include "topk/Dialect/Simt/Utils/Runs.h"
#include "topk/Dialect/Simt/Utils/Segments.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Calls `round` with the first index of each of the block's batches of
/// `length` indices. All of its threads take part in each.
static void forBatches(Emitter &e, const Span &span, Expr length,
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
    forBatches(e, span, e.i32(depth * team.threads()), [&](Expr first) {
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
      // Whole warps may then skip a long view.
      if (depth == 1 && team.warps() > 1)
        sinkIntoBranches(*e.getBlock());
    });
  });
}

static void sweepRuns(Emitter &e, SweepOp sweep, const Span &span,
                      const Runs &runs) {
  Team(e).step([&](const Thread &thread) {
    for (const auto &[kept, entry] : runs.read(thread, span))
      e.when(kept,
             [&] { e.evaluate(sweep.getRegion(), entry.score, entry.index); });
  });
}

/// Has the first of each group of `lanes` act on that group's segment.
static void actOnSegment(SweepOp sweep, const Span &span, const Thread &thread,
                         Expr lanes, Entry segment) {
  Emitter &e = lanes.getEmitter();
  Viewed viewed = span.view(segment.score, segment.index);
  Expr owns = (segment.index - span.begin < span.end - span.begin) &
              ((thread.id & (lanes - 1)) == 0);
  e.when(owns & viewed.kept, [&] {
    e.evaluate(sweep.getRegion(), viewed.entry.score, segment.index);
  });
}

static void sweepSegments(Emitter &e, SweepOp sweep, const Span &span,
                          const Segments &segments) {
  Team team(e);
  if (std::optional<Runs> runs = segments.findRuns())
    return team.step([&](const Thread &thread) {
      Expr lanes = segments.size() / runs->length();
      actOnSegment(sweep, span, thread, lanes,
                   {segments.foldRuns(thread, *runs), thread.id / lanes});
    });

  Expr lanes = segments.lanes();
  // Less than a warp may have too few lanes to share a segment.
  if (segments.mostLanes() > team.lanes())
    return sweepRange(e, sweep, span);
  team.step([&](const Thread &thread) {
    forBatches(e, span, e.i32(team.threads()) / lanes, [&](Expr first) {
      Expr segment = first + thread.id / lanes;
      Expr last = min(segment, span.end - 1);
      e.when(first + thread.warp() * (e.i32(team.lanes()) / lanes) < span.end,
             [&] {
               actOnSegment(sweep, span, thread, lanes,
                            {segments.foldTogether(thread, last), segment});
             });
    });
  });
}

/// Appends are cheaper in a loop over the hits, and stores to a matrix coalesce
/// only if neighbouring lanes take neighbouring indices.
static bool suitsRuns(SweepOp sweep) {
  return isHot(sweep->getBlock()) && getAppends(*sweep.getBody()).empty() &&
         !touchesGlobalMemory(sweep);
}

static void sweepOnCpu(Emitter &e, SweepOp sweep, const Span &span) {
  Team team(e);
  auto [begin, end] = team.partOf(span.begin, span.end);
  team.forEach(begin, end, [&](Expr index) {
    auto [kept, entry] = span.read(index);
    e.when(kept,
           [&] { e.evaluate(sweep.getRegion(), entry.score, entry.index); });
  });
}

void simt::sweepComputed(Emitter &e, SweepOp sweep, const Span &span) {
  if (Team(e).isCpu())
    return sweepOnCpu(e, sweep, span);
  if (auto segments = span.root.getDefiningOp<ir::SegmentsOp>())
    return sweepSegments(e, sweep, span, Segments(e, segments));
  if (std::optional<Runs> runs = Runs::of(span); runs && suitsRuns(sweep))
    return sweepRuns(e, sweep, span, *runs);
  sweepRange(e, sweep, span);
}
