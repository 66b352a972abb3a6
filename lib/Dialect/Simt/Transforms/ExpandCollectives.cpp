#include "Collectives/Ranking.h"
#include "Collectives/Sort.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Patterns.h"
#include "topk/Dialect/Simt/Utils/Scan.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDCOLLECTIVESPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static Exprs lowerReduce(Emitter &e, ReduceOp op) {
  return {Team(e).reduce(op.getCombiner(), Variable(e, op.getVariable()))};
}

/// The `do` region of a sort, as a function.
static auto asAction(Region &region) {
  return [&region](Entry entry, Expr place) {
    place.getEmitter().evaluate(region, {entry.score, entry.index, place});
  };
}

static Exprs lowerRankEach(Emitter &e, RankEachOp op) {
  auto read = [&](Expr slot) -> Entry {
    Exprs entry = e.evaluate(op.getRead(), slot);
    return {entry[0], entry[1]};
  };
  rankEach(e(op.getSize()), op.getMost(),
           op.getRank().front().back().getOperand(0).getType(), read,
           asFunction(op.getRank()), asAction(op.getAction()));
  return {};
}

static Exprs lowerSort(Emitter &e, SortOp op) {
  EntryArray entries(e, op.getWords(), op.getRank().getArgument(0).getType());
  sortEntries(entries, e(op.getSize()), asFunction(op.getRank()),
              asAction(op.getAction()));
  return {};
}

static Exprs lowerSortInPlace(Emitter &e, SortInPlaceOp op) {
  sortingNetwork(e(op.getSize()),
                 [&](Expr i, Expr j) { e.evaluate(op.getRegion(), i, j); });
  return {};
}

namespace {
struct ScanPattern : OpConversionPattern<ScanOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ScanOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter e(op);
    Sums sums =
        Sums::scan(e, Totals::of(e, op.getHalves()), op.getType().getSize());
    rewriter.replaceOpWithMultiple(op, {sums.getValues()});
    return success();
  }
};

struct SearchPattern : OpConversionPattern<ir::SearchOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::SearchOp op, OneToNOpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter e(op);
    Sums sums(e, operands.getSums(), op.getSums().getType().getSize());
    rewriter.replaceOp(op, Emitter::unwrap(sums.search(e(op.getTarget()))));
    return success();
  }
};

struct ExpandCollectivesPass
    : simt::impl::ExpandCollectivesPassBase<ExpandCollectivesPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireConverted(kernel)))
      return signalPassFailure();

    MLIRContext *context = &getContext();
    TypeConverter types;
    types.addConversion([](Type type) { return type; });
    types.addConversion([&](ir::SumsType sums, SmallVectorImpl<Type> &arrays) {
      Sums::getTypes(TeamSize(kernel.getScheduleAttr()), sums, arrays);
      return success();
    });

    RewritePatternSet patterns(context);
    patterns.add<ScanPattern, SearchPattern>(types, context);
    addPatterns(patterns, lowerReduce, lowerRankEach, lowerSort,
                lowerSortInPlace);

    ConversionTarget target(*context);
    target.addIllegalOp<ReduceOp, ScanOp, ir::SearchOp, RankEachOp, SortOp,
                        SortInPlaceOp>();
    if (failed(applyPatterns(kernel, target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
