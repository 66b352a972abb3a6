#include "Selection/Depths.h"
#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SetExpr.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk::ir {
#define GEN_PASS_DEF_EXPANDCUTOFFSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// Whether a compacted set can be ranked directly whenever it fits.
static bool hasSmallBuffer(Value set) {
  if (auto refill = set.getDefiningOp<RefillOp>())
    set = refill.getFirst();
  auto compact = set.getDefiningOp<CompactOp>();
  if (!compact)
    return false;
  ScheduleAttr schedule =
      compact->getParentOfType<KernelOp>().getScheduleAttr();
  return compact.getExpect().value_or(INT32_MAX) <= kMaxDirectEntries ||
         (schedule && schedule.getCapacity() <= kMaxDirectEntries);
}

static void expandFirst(FirstOp op) {
  Emitter e(op);
  auto range = LocateOp::create(e, op.getSource(), op.getN(), op.getFrom());
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    if (isa<CountOp>(user)) {
      user->replaceAllUsesWith(ValueRange(range.getCount()));
      user->erase();
    }
  }
  op->replaceAllUsesWith(
      SliceOp::create(e, op.getSource(), range.getBegin(), range.getEnd()));
  op.erase();
}

/// Erases the sink's sort, if `append` is all that fills the sink, and would
/// append the entries of `op` in the sort's own order.
static void eraseRedundantSort(BestOp op, AppendOp append) {
  SortOp sort;
  for (Operation *user : append.getSink().getUsers()) {
    if (isa<SortOp>(user))
      sort = cast<SortOp>(user);
    else if (user != append && !isa<ExpandOp>(user))
      return;
  }
  if (sort && sort.getDistinct() && haveSameOrder(op, sort))
    sort.erase();
}

namespace {
/// Finds a rank that exactly n entries lie below, and filters by it.
class Cutoff {
public:
  explicit Cutoff(SelectionOpInterface op)
      : e(op), key(op.getRegion()), ties(op.getTies()),
        keyType(key.front().back().getOperand(0).getType()),
        rankType(getRankType(keyType)), set(op.getSource()) {
    ScheduleAttr schedule = e.getSchedule();
    byNetwork = schedule && schedule.getMethod() == Method::Network &&
                !isCompacted(getBaseSet(set));
    if (!byNetwork && !isCompacted(set))
      set = CompactOp::create(e, set, e.getI32IntegerAttr(kMaxDirectEntries));
    size = e.emit<CountOp>(set);
    n = signedMax(e(op.getN()), 0);
    few = byNetwork ? e.boolean(true) : e.emit<ResidentOp>(set);
    if (!byNetwork && !hasSmallBuffer(set))
      few = few & (size <= kMaxDirectEntries);
  }

  void replace(BestOp op) {
    auto append =
        op->hasOneUse() ? dyn_cast<AppendOp>(*op->user_begin()) : nullptr;
    if (append) {
      e.setInsertionPoint(append);
      Value sink = append.getSink();
      if (byNetwork)
        eraseRedundantSort(op, append);
      e.when(
          few,
          [&] { fillByRank(AppendLowestOp::create(e, set, sink, n), itself); },
          [&] { AppendOp::create(e, below(rankByRadix()), sink); });
      append.erase();
    } else if (byNetwork) {
      // A network is sized for n entries, so this does not ask for one more.
      op.replaceAllUsesWith(below(e.choose(
          (n != 0) & (n < size),
          [&]() -> Exprs {
            return {e(byRank(NthOp::create(e, rankType, set, n - 1), itself)) +
                    1};
          },
          [&]() -> Exprs {
            return {select(n == 0, e.constant(rankType, 0), -1)};
          },
          Likely::Then)[0]));
    } else {
      op.replaceAllUsesWith(below(e.choose(
          few & (n < size),
          [&]() -> Exprs {
            return {e(byRank(NthOp::create(e, rankType, set, n), itself))};
          },
          [&]() -> Exprs { return {rankByRadix()}; })[0]));
    }
    op.erase();
  }

  void replace(RankingOp op) {
    Expr wanted = min(n, op.getScores().getType().getSize());
    n = min(wanted, size);
    Value winners =
        byNetwork
            ? set
            : below(e.choose(
                  few, [&]() -> Exprs { return {e.constant(rankType, 0)}; },
                  [&]() -> Exprs { return {rankByRadix()}; })[0]);
    // A network copes with too few entries, so it need not wait for a count.
    auto tables = ArrangeOp::create(e, op.getScores().getType(),
                                    op.getIndices().getType(), winners,
                                    byNetwork ? wanted : n, few);
    fillByRank(tables, itself);
    op->replaceAllUsesWith(
        ValueRange{tables.getScores(), tables.getIndices(), Value(n)});
    op.erase();
  }

private:
  using OfRank = function_ref<Expr(Expr)>;

  /// Fills the entry region of `user` with a function of the entry's rank.
  void fillByRank(Operation *user, OfRank function) {
    e.fill<YieldOp>(user->getRegion(0), key.getArgumentTypes(),
                    [&](const Exprs &entry) -> Exprs {
                      Expr own = e.evaluate(key, entry[0], entry[1])[0];
                      return {function(e.emit<RankOp>(own, entry[1], ties))};
                    });
  }

  Value byRank(Operation *user, OfRank function) {
    fillByRank(user, function);
    return user->getResult(0);
  }

  static Expr itself(Expr rank) { return rank; }

  Value filter(OfRank keep) {
    return byRank(FilterOp::create(e, set.getType(), set), keep);
  }

  Value below(Expr bound) {
    return filter([&](Expr rank) { return rank < bound; });
  }

  /// A rank that no entry lies below, and the bits of the highest's excess over
  /// it. The entries of a boundary bin are so alike that this spares several
  /// rounds.
  std::pair<Expr, Expr> findRange() {
    Expr zero = e.constant(rankType, 0);
    unsigned keyWidth = keyType.getIntOrFloatBitWidth();
    // The rank of a wider key cannot be a set's score.
    if (keyWidth > 64)
      return {zero, zero.like(keyWidth + kIndexBits)};
    SetExpr ranks(
        e, byRank(MapOp::create(e, SetType::get(e.getContext(), rankType), set),
                  itself));
    Expr lowest = ranks.reduce(Combiner::UMin),
         highest = ranks.reduce(Combiner::UMax);
    lowest = min(lowest, highest);
    return {lowest, bitWidth(highest - lowest)};
  }

  /// Narrows a range of ranks [low, low + 2^shift) that holds `inside` entries,
  /// of which `need` are wanted, until that is all of them or none. Ranks are
  /// distinct, so a range of one rank ends it.
  Expr rankByRadix() {
    auto digitBits = static_cast<int>(
        llvm::Log2_32(limitBins(e.getSchedule(), /*perThread=*/2)));
    Type binsType =
        BinsType::get(e.getContext(), 1 << digitBits, e.getI32Type());
    Expr one = e.constant(rankType, 1);
    auto [lowest, bits] = findRange();
    Exprs range = e.loopWhile(
        {lowest, bits, n, size},
        [](const Exprs &state) {
          Expr need = state[2], inside = state[3];
          return (need > 0) & (need < inside);
        },
        [&](const Exprs &state) -> Exprs {
          Expr low = state[0], shift = state[1], need = state[2];
          Expr next = max(shift, digitBits) - digitBits;
          Expr width = one << shift;
          Value within = filter([&](Expr rank) { return rank - low < width; });
          Value bins =
              byRank(HistogramOp::create(e, binsType, within), [&](Expr rank) {
                return ((rank - low) >> next).resize(32);
              });
          auto found = SearchOp::create(e, ScanOp::create(e, bins), need);
          return {low + (e(found.getBin()).resize(low.getWidth()) << next),
                  next, need - e(found.getBefore()), e(found.getInside())};
        });
    return select(n > 0, range[0] + (one << range[1]), 0);
  }

  Emitter e;
  Region &key;
  End ties;
  Type keyType, rankType;
  Value set;
  Expr size, n;
  /// Whether the set can be ranked directly.
  Expr few;
  /// Whether a sorting network ranks the set as it reads it. That needs no
  /// buffer, so `few` then holds for a set of any size.
  bool byNetwork;
};

struct ExpandCutoffsPass : ir::impl::ExpandCutoffsPassBase<ExpandCutoffsPass> {
  void runOnOperation() override {
    SmallVector<Operation *> cutoffs;
    getOperation().walk([&](Operation *op) {
      if (isa<FirstOp, BestOp, RankingOp>(op))
        cutoffs.push_back(op);
    });
    for (Operation *op : cutoffs)
      TypeSwitch<Operation *>(op)
          .Case(expandFirst)
          .Case<BestOp, RankingOp>([](auto op) { Cutoff(op).replace(op); });
  }
};
} // namespace
