#include "Collectives/LongSort.h"
#include "Collectives/Network.h"
#include "Collectives/Ranking.h"
#include "Collectives/Sort.h"
#include "Collectives/WarpSort.h"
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

/// Each reduction that waits for others keeps its registers meanwhile.
constexpr size_t kMaxJointReductions = 16;

/// Lowers some reductions as one, where `position` is.
static void lowerReductions(ArrayRef<ReduceOp> ops, Block &block,
                            Block::iterator position) {
  Emitter e(ops.front());
  e.setInsertionPoint(&block, position);
  SmallVector<ir::Combiner> combiners;
  SmallVector<Variable> variables;
  for (ReduceOp op : ops) {
    combiners.push_back(op.getCombiner());
    variables.emplace_back(e, op.getVariable());
  }
  Exprs results = Team(e).reduce(combiners, variables);
  for (auto [op, result] : llvm::zip(ops, results)) {
    op->replaceAllUsesWith(ValueRange(Value(result)));
    op->erase();
  }
}

/// A reduction's time is mostly that of its barriers. Each is therefore put off
/// until an op needs its result or its variable, and is then lowered together
/// with the reductions that have come up meanwhile.
static void lowerReductions(Block &block) {
  SmallVector<ReduceOp> waiting;
  DenseSet<Operation *> users;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!waiting.empty() &&
        (users.contains(&op) || op.hasTrait<OpTrait::IsTerminator>() ||
         isa<LeaderOp>(op) || waiting.size() == kMaxJointReductions))
      lowerReductions(std::exchange(waiting, {}), block, op.getIterator());
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      if (waiting.empty())
        users.clear();
      waiting.push_back(reduce);
      for (Value value : {Value(reduce), Value(reduce.getVariable())})
        for (Operation *user : value.getUsers())
          users.insert(block.findAncestorOpInBlock(*user));
    }
  }
  if (!waiting.empty())
    lowerReductions(waiting, block, block.end());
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
  Expr size = e(op.getSize());
  auto most = static_cast<int64_t>(op.getMost());
  auto rankOf = asFunction(op.getRank());
  auto action = asAction(op.getAction());
  int64_t counted = limitComparedEntries(Team(e), most);
  e.when(
      counted == most ? e.boolean(true) : size <= counted,
      [&] {
        rankEach(size, counted,
                 op.getRank().front().back().getOperand(0).getType(), read,
                 rankOf, action);
      },
      [&] { sortInRegisters(size, most, read, rankOf, action); }, Likely::Then);
  return {};
}

static Exprs lowerSort(Emitter &e, SortOp op) {
  EntryArray entries(e, op.getWords(), op.getRank().getArgument(0).getType());
  auto *sort =
      op.getWords().getType().isShared() ? sortEntries : sortInWorkspace;
  sort(entries, e(op.getSize()), asFunction(op.getRank()),
       asAction(op.getAction()), op.getDistinct());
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

    kernel.walk([](Block *block) { lowerReductions(*block); });

    MLIRContext *context = &getContext();
    TypeConverter types;
    types.addConversion([](Type type) { return type; });
    types.addConversion([&](ir::SumsType sums, SmallVectorImpl<Type> &arrays) {
      Sums::getTypes(TeamSize(kernel.getScheduleAttr()), sums, arrays);
      return success();
    });

    RewritePatternSet patterns(context);
    patterns.add<ScanPattern, SearchPattern>(types, context);
    addPatterns(patterns, lowerRankEach, lowerRankLowest, lowerSort,
                lowerSortInPlace);

    ConversionTarget target(*context);
    target.addIllegalOp<ReduceOp, ScanOp, ir::SearchOp, RankEachOp,
                        RankLowestOp, SortOp, SortInPlaceOp>();
    if (failed(applyPatterns(kernel, target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
