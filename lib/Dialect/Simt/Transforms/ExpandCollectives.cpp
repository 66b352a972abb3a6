#include "Collectives/LongSort.h"
#include "Collectives/Network.h"
#include "Collectives/RadixSort.h"
#include "Collectives/Ranking.h"
#include "Collectives/Sort.h"
#include "Collectives/WarpSort.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Patterns.h"
#include "topk/Dialect/Simt/Utils/Scan.h"
#include "topk/Support/Target.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDCOLLECTIVESPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Each reduction that waits for others keeps its registers meanwhile.
constexpr size_t kMaxJointReductions = 16;

static Team::Fetch fetchCounts(Emitter &e, CountClusterOp op) {
  Team team(e);
  auto summarize = [=, shares = Array(e, op.getShares())](const Thread &thread,
                                                          Expr count) {
    int64_t perChunk = int64_t{2} * thread.lanes;
    Expr chunks = select(thread.lane() != team.block(),
                         (count + (perChunk - 1)) / perChunk, 0);
    Expr upToLane = thread.warpScan(
        (chunks << CountClusterOp::kHalfBits) + count, kMaxClusterSize);
    Expr next = (thread.lane() + 1) & (thread.lanes - 1);
    shares.store(next, select(next != 0, upToLane, 0));
    return thread.warpReduce(ir::Combiner::Add, count);
  };
  return team.fromEachBlock(Array(e, op.getCounter()), summarize);
}

namespace {
/// Ops that combine the team's values, and will do so together.
class Combinations {
public:
  bool empty() const { return reductions.empty() && counts.empty(); }
  /// Whether they must be lowered before `op`.
  bool mustPrecede(Operation &op) const;
  void add(Operation &op);
  /// Lowers them where `position` is, which leaves none.
  void lower(Block &block, Block::iterator position);

private:
  Value getInEachBlock() const {
    return reductions.empty() ? Value()
                              : ReduceOp(reductions[0]).getInEachBlock();
  }

  SmallVector<ReduceOp> reductions;
  SmallVector<CountClusterOp> counts;
  /// The ops of the block that use their operands or results.
  DenseSet<Operation *> users;
};
} // namespace

bool Combinations::mustPrecede(Operation &op) const {
  if (empty())
    return false;
  auto reduce = dyn_cast<ReduceOp>(op);
  Value inEachBlock = reduce ? reduce.getInEachBlock() : Value();
  return users.contains(&op) || op.hasTrait<OpTrait::IsTerminator>() ||
         isa<LeaderOp, EachBlockOp>(op) ||
         reductions.size() == kMaxJointReductions ||
         (isa<ReduceOp, CountClusterOp>(op) && inEachBlock != getInEachBlock());
}

void Combinations::add(Operation &op) {
  SmallVector<Value> values{op.getResult(0), op.getOperand(0)};
  if (auto count = dyn_cast<CountClusterOp>(op)) {
    counts.push_back(count);
    values.push_back(count.getShares());
  } else {
    reductions.push_back(cast<ReduceOp>(op));
  }
  for (Value value : values)
    for (Operation *user : value.getUsers())
      users.insert(op.getBlock()->findAncestorOpInBlock(*user));
}

void Combinations::lower(Block &block, Block::iterator position) {
  SmallVector<Operation *> ops(reductions.begin(), reductions.end());
  llvm::append_range(ops, counts);
  Emitter e(ops.front());
  e.setInsertionPoint(&block, position);
  Team team(e);
  SmallVector<ir::Combiner> combiners;
  SmallVector<Variable> variables;
  for (ReduceOp op : reductions) {
    combiners.push_back(op.getCombiner());
    variables.emplace_back(e, op.getVariable());
  }
  Exprs own =
      reductions.empty() ? Exprs() : team.reduceInBlock(combiners, variables);
  auto acrossBlocks = [&] {
    SmallVector<Team::Fetch> fetches;
    for (auto [combiner, value] : llvm::zip(combiners, own))
      fetches.push_back(team.offer(combiner, value));
    for (CountClusterOp op : counts)
      fetches.push_back(fetchCounts(e, op));
    return team.fetch(fetches);
  };
  Expr isDone = getInEachBlock() && team.isDistributed()
                    ? e(getInEachBlock())
                    : e.boolean(!team.isDistributed());
  Exprs results =
      e.choose(isDone, [&] { return own; }, acrossBlocks, Likely::Then);
  for (auto [op, result] : llvm::zip_equal(ops, results)) {
    op->replaceAllUsesWith(ValueRange(Value(result)));
    op->erase();
  }
  *this = {};
}

/// A reduction's time is mostly that of its barriers. Each is therefore put off
/// until an op needs its result or its variable, and is then lowered together
/// with the reductions and counts that have come up meanwhile.
static void lowerCombinations(Block &block) {
  Combinations waiting;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (waiting.mustPrecede(op))
      waiting.lower(block, op.getIterator());
    if (isa<ReduceOp, CountClusterOp>(op))
      waiting.add(op);
  }
  if (!waiting.empty())
    waiting.lower(block, block.end());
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
  auto *sort = Team(e).isCpu()                      ? sortByRadix
               : op.getWords().getType().isShared() ? sortEntries
                                                    : sortInWorkspace;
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

    kernel.walk([](Block *block) { lowerCombinations(*block); });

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
    target.addIllegalOp<ScanOp, ir::SearchOp, RankEachOp, RankLowestOp, SortOp,
                        SortInPlaceOp>();
    if (failed(applyPatterns(kernel, target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
