#include "Batches.h"
#include "ComputedSweeps.h"
#include "LazyViews.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/EntryArray.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

namespace topk::simt {
#define GEN_PASS_DEF_MATERIALIZEBUFFERSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// The entries that a thread takes from a buffer at once, to overlap their
/// latencies. The largest block has enough warps to need only half as many.
static int64_t getMaxDepth(const Team &team) {
  constexpr int kMaxThreads = 1024;
  return team.threads() == kMaxThreads ? 2 : 4;
}

/// Whether a sweep does so much with an entry that there is little latency left
/// for a batch to hide.
static bool isLong(SweepOp sweep) {
  constexpr int kMostOps = 100;
  int ops = countOps(sweep.getRegion());
  for (Value set = sweep.getSource(); ir::isView(set);
       set = ir::getParentSet(set))
    for (Region &region : set.getDefiningOp()->getRegions())
      ops += countOps(region);
  return ops > kMostOps;
}

/// Where every block has the whole set, one visits it for the team.
static Expr countToVisit(Emitter &e, SweepOp sweep, CachedOp cache) {
  Expr size = e(cache.getSize());
  return cache.getShares() || sweep.getInEachBlock()
             ? size
             : select(Team(e).block() == 0, size, 0);
}

static void sweepBuffer(Emitter &e, SweepOp sweep, CachedOp cache) {
  EntryArray entries(e, cache.getWords(), cache.getType().getScoreType());
  Team team(e);
  Expr size = countToVisit(e, sweep, cache);
  auto visit = [&](Expr slot) {
    ifKept(sweep.getSource(), cache, entries[slot], [&](Entry entry) {
      e.evaluate(sweep.getRegion(), entry.score, entry.index);
    });
    sinkIntoBranches(*e.getBlock());
  };
  int64_t depth =
      std::min(entries.capacity() / team.threads(), getMaxDepth(team));
  if (team.isCpu() || depth <= 1 || !isHot(e.getBlock()) || isLong(sweep))
    return team.forEach(0, size, visit);

  team.step([&](const Thread &thread) {
    // Whole batches need no guards. The entries left over are dealt from the
    // last thread down, since the last warps have had the fewest batches.
    int64_t perWarp = depth * team.lanes();
    Expr whole = size / perWarp * perWarp;
    e.loop(thread.uniformWarp() * perWarp, whole, depth * team.threads(),
           [&](Expr first) {
             SmallVector<Visit> batch;
             for (int64_t i = 0; i < depth; ++i) {
               auto [kept, entry] = applyViews(
                   sweep.getSource(), cache,
                   entries[first + thread.lane() + i * team.lanes()]);
               batch.push_back({kept, {entry.score, entry.index}});
             }
             visitBatch(thread, sweep.getRegion(), batch);
           });
    e.loop(whole + (thread.id ^ (team.threads() - 1)), size, team.threads(),
           visit);
  });
}

static void sweepRoot(Emitter &e, SweepOp sweep) {
  Span span(e, sweep.getSource());
  bool cold = !findCaches(sweep.getSource()).empty();
  ValueRange held = isHot(e.getBlock()) ? span.getHeld() : ValueRange();
  if (held.empty())
    span.countRead();
  auto compute = [&] { sweepComputed(e, sweep, span); };
  if (sweep.getInEachBlock() && !cold && span.root.getDefiningOp<ir::RangeOp>())
    return Team(e).onEachBlock(compute);
  if (!span.window)
    return compute();
  auto stream =
      StreamOp::create(e, span.window.getMatrix(), span.window.getRow(),
                       span.begin, span.end, held, cold);
  Type types[] = {span.window.getType().getScoreType(), e.getI32Type()};
  e.fill<YieldOp>(stream.getPredicate(), types, [&](const Exprs &raw) -> Exprs {
    return {span.view(raw[0], raw[1]).kept};
  });
  e.fill<YieldOp>(stream.getAction(), types, [&](const Exprs &raw) {
    Entry entry = span.view(raw[0], raw[1]).entry;
    return e.evaluate(sweep.getRegion(), entry.score, entry.index);
  });
}

/// Sweeps the first of `caches` that is valid, or else the root.
static void sweepFirstValid(Emitter &e, SweepOp sweep,
                            ArrayRef<CachedOp> caches) {
  if (caches.empty())
    return sweepRoot(e, sweep);
  CachedOp cache = caches.front();
  e.when(
      e(cache.getValid()), [&] { sweepBuffer(e, sweep, cache); },
      [&] { sweepFirstValid(e, sweep, caches.drop_front()); }, Likely::Then);
}

static void materialize(SweepOp sweep) {
  Emitter e(sweep);
  sweepFirstValid(e, sweep, findCaches(sweep.getSource()));
  sweep.erase();
}

namespace {
struct MaterializeBuffersPass
    : simt::impl::MaterializeBuffersPassBase<MaterializeBuffersPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireConverted(kernel)) ||
        failed(requireAbsent<ir::SinkOp>(kernel, "simt-expand-sinks")))
      return signalPassFailure();
    kernel.walk(materialize);

    // The sweeps now hold copies of the views' code, so the ops that define
    // sets are dead. A `simt.cached` that stayed would count as a use of its
    // arrays.
    SmallVector<Operation *> sets;
    kernel.walk([&](Operation *op) {
      if (isa<WindowOp, ir::RangeOp, ir::SegmentsOp, ir::DerivedSetOpInterface>(
              op))
        sets.push_back(op);
    });
    for (Operation *op : llvm::reverse(sets))
      if (op->use_empty())
        op->erase();
  }
};
} // namespace
