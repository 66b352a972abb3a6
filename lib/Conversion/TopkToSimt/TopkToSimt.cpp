// Replaces each row-level op with steps and collective ops. What a later op
// needs of an earlier one is in the IR: a set's window or buffer is a
// `simt.window` or a `simt.cached`, and a histogram is converted to its arrays.

#include "Buffer.h"
#include "Lowerings.h"
#include "Table.h"

#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Patterns.h"
#include "topk/Dialect/Simt/Utils/Scan.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace topk {
#define GEN_PASS_DEF_CONVERTTOPKTOSIMTPASS
#include "topk/Conversion/Passes.h.inc"
} // namespace topk

using namespace mlir;
using namespace topk;
using namespace topk::simt;

//===----------------------------------------------------------------------===//
// Matrices
//===----------------------------------------------------------------------===//

static Exprs lowerLoad(Emitter &e, ir::LoadOp op) {
  Expr width = getRowWidth(e, op.getMatrix(), e(op.getRow())).resize(64);
  Expr begin = signedMin(signedMax(e(op.getFrom()), 0), width);
  Expr end = signedMin(signedMax(e(op.getTo()), begin), width);
  begin = begin.resize(32);
  end = end.resize(32);

  ir::ScheduleAttr schedule = Team(e).schedule();
  Exprs held;
  if (schedule.getRegisters()) {
    Vectors vectors(op.getMatrix(), e(op.getRow()), begin, end);
    int loads = getLoadsPerBatch(schedule, op.getMatrix().getType());
    held = vectors.loadFirst(Team(e).shareOf(vectors.count(), loads), loads);
    TraceReadOp::create(e);
  }
  return {e.emit<WindowOp>(op.getResult().getType(), op.getMatrix(),
                           op.getRow(), begin, end, Emitter::unwrap(held)),
          begin, end};
}

static Exprs lowerWrite(Emitter &e, ir::WriteOp op) {
  Team(e).once([&] {
    writeIfInside(e(op.getValue()), op.getMatrix(), e(op.getColumn()));
  });
  return {};
}

/// Fusion is over, so only the closing of the sinks is left to do.
static Exprs lowerFence(Emitter &e, ir::FenceOp op) {
  for (Value sink : op.getSinks())
    CloseOp::create(e, sink);
  return {};
}

//===----------------------------------------------------------------------===//
// Compacted sets
//===----------------------------------------------------------------------===//

/// Any other count is fused into a sweep.
static Exprs lowerCount(Emitter &e, ir::CountOp op) {
  return {Buffer(e, op.getSource()).total};
}

static Exprs lowerResident(Emitter &e, ir::ResidentOp op) {
  Buffer buffer(e, op.getSource());
  return {buffer.isDistributed() ? e.boolean(false) : buffer.fits};
}

Expr simt::placeLowest(Value set, Expr n, Region &rank, AtPlace action) {
  Emitter &e = n.getEmitter();
  if (set.getDefiningOp<CachedOp>()) {
    Buffer buffer(e, set);
    buffer.rankEach(asFunction(rank), action);
    return min(n, buffer.total);
  }
  // The set has no buffer, so a sorting network reads it. That takes the bare
  // key, and breaks ties by the slot, which is the offset in the span. Slots
  // are in the same order as indices, and may fit in fewer bits.
  Span span(e, set);
  span.countRead();
  auto getRank = [](Value value) { return value.getDefiningOp<ir::RankOp>(); };
  return emitRankLowest(
      n, span.end - span.begin, Team(e).schedule().getCapacity(),
      getRank(rank.front().back().getOperand(0)).getTies(), ir::isDense(set),
      [&](Expr slot) -> Viewed {
        if (span.root.getDefiningOp<ir::RangeOp>())
          return span.readIf(e.boolean(true), span.begin + slot);
        // Under a branch, a load might be waited for before the next is issued.
        Expr size = span.end - span.begin;
        Viewed read = span.read(span.begin + min(slot, size - 1));
        return {read.kept & (slot < size), read.entry};
      },
      [&](Entry entry) { return e(getRank(asFunction(rank)(entry)).getKey()); },
      action);
}

static Exprs lowerNth(Emitter &e, ir::NthOp op) {
  Array result = Team(e).allocate(1, op.getType());
  Expr n = e(op.getN());
  placeLowest(
      op.getSource(), n + 1, op.getRegion(), [&](Entry entry, Expr place) {
        e.when(place == n,
               [&] { result.store(0, asFunction(op.getRegion())(entry)); });
      });
  return {result[0]};
}

static Exprs lowerAppendLowest(Emitter &e, ir::AppendLowestOp op) {
  Expr first = e.emit<CursorOp>(op.getSink()), n = e(op.getN());
  // Every block may hold the set, and one writes for all.
  Expr count = placeLowest(op.getSource(), n, op.getRegion(),
                           [&](Entry entry, Expr place) {
                             e.when((place < n) & (Team(e).block() == 0), [&] {
                               PutOp::create(e, entry.score, entry.index,
                                             op.getSink(), first + place,
                                             /*exclusive=*/true);
                             });
                           });
  ir::CommitOp::create(e, count, op.getSink());
  return {};
}

static Exprs lowerRefill(Emitter &e, ir::RefillOp op) {
  Buffer buffer(e, op.getFirst());
  Expr complete = e(op.getComplete());
  buffer.refill(complete, e(op.getKeep()), op.getExtra());
  e.when(~complete, [&] { buffer.trace(); });
  return {e(buffer.asSet(op.getSource()))};
}

namespace {
struct IfFitsPattern : OpConversionPattern<ir::IfFitsOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::IfFitsOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter e(op);
    Buffer buffer(e, op.getSource());
    auto enter = [&](Region &region, Expr fits) {
      Buffer known = buffer;
      known.fits = fits;
      Value set = known.asSet(ir::getParentSet(op.getSource()));
      rewriter.inlineBlockBefore(&region.front(), e.getBlock(),
                                 e.getInsertionPoint(), set);
    };

    auto branch =
        scf::IfOp::create(e, buffer.fitsOneBlock(), /*withElseRegion=*/true);
    ir::setLikely(branch, Likely::Then);
    e.setInsertionPointToStart(branch.elseBlock());
    // The blocks of a grid may hold between them what one of them could not.
    enter(op.getOverflowRegion(),
          Team(e).isGrid() ? buffer.fits : e.boolean(false));
    e.setInsertionPointToStart(branch.thenBlock());
    buffer.gather();
    Team(e).onLeader([&] { enter(op.getFitsRegion(), e.boolean(true)); });
    rewriter.eraseOp(op);
    return success();
  }
};

struct AlonePattern : OpConversionPattern<ir::AloneOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::AloneOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter e(op);
    Team(e).onLeader([&] {
      rewriter.inlineBlockBefore(op.getBody(), e.getBlock(),
                                 e.getInsertionPoint());
    });
    rewriter.eraseOp(op);
    return success();
  }
};

//===----------------------------------------------------------------------===//
// Ops that make or take histograms
//===----------------------------------------------------------------------===//

struct FusedPattern : OpConversionPattern<ir::FusedOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::FusedOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter e(op);
    rewriter.replaceOpWithMultiple(op, lowerFused(e, op));
    return success();
  }
};

struct TotalsPattern : OpConversionPattern<ir::TotalsOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::TotalsOp op, OneToNOpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter e(op);
    Totals bins = Totals::of(e, operands.getBins());
    Table table(e, op.getType());
    Team(e).forEach(0, op.getType().getSize(),
                    [&](Expr bin) { table.store(bin, bins[bin]); });
    rewriter.replaceOp(op, table.asValue());
    return success();
  }
};

struct ScanPattern : OpConversionPattern<ir::ScanOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::ScanOp op, OneToNOpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<ScanOp>(op, op.getType(), operands.getBins());
    return success();
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Reports an op that comes too early in the pipeline for this pass, or too
/// late.
static LogicalResult requireReady(ir::KernelOp kernel) {
  if (failed(requireSchedule(kernel)) ||
      failed(requireAbsent<ir::SumOp>(kernel, "topk-expand-sums")) ||
      failed(
          requireAbsent<ir::RunningTotalOp>(kernel, "topk-expand-prefixes")) ||
      failed(requireAbsent<ir::KthOp>(kernel, "topk-expand-selections")) ||
      failed(requireAbsent<ir::FirstOp, ir::BestOp, ir::RankingOp>(
          kernel, "topk-expand-cutoffs")))
    return failure();
  WalkResult result = kernel.walk([](Operation *op) -> WalkResult {
    if (isa<SimtDialect>(op->getDialect()))
      return op->emitOpError("is already scheduled");
    if (ir::needsSweep(op) && !isa<ir::FusedOp>(op->getParentOp()))
      return op->emitOpError("must be fused first; run 'topk-fuse-consumers'");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct ConvertTopkToSimtPass
    : topk::impl::ConvertTopkToSimtPassBase<ConvertTopkToSimtPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireReady(kernel)))
      return signalPassFailure();

    MLIRContext *context = &getContext();
    TeamSize team(kernel.getScheduleAttr());
    TypeConverter types;
    types.addConversion([](Type type) { return type; });
    types.addConversion([&](ir::BinsType bins, SmallVectorImpl<Type> &arrays) {
      Totals::getTypes(padBins(team, bins.getSize()), bins.getTotalType(),
                       arrays);
      return success();
    });

    RewritePatternSet patterns(context);
    patterns.add<AlonePattern, FusedPattern, IfFitsPattern, ScanPattern,
                 TotalsPattern>(types, context);
    addPatterns(patterns, lowerLoad, lowerWrite, lowerFence, lowerCount,
                lowerResident, lowerNth, lowerAppendLowest, lowerRefill,
                lowerEstimate, lowerLocate, lowerArrange, lowerGroup);

    ConversionTarget target(*context);
    target.addLegalDialect<SimtDialect>();
    target.addDynamicallyLegalDialect<ir::TopkDialect>(isLegalInSimt);
    if (failed(applyPatterns(kernel, target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
