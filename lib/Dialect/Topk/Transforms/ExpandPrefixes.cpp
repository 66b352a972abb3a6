// Expands the searches of each running total. A search needs the entries of one
// bin, and one pass over the set fetches those of several searches at once.

#include "Selection/RunningTotal.h"
#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace topk::ir {
#define GEN_PASS_DEF_EXPANDPREFIXESPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

namespace {
/// A `reach` or a `prefix`, with the bins [first, last] that its pass fetches.
struct Search {
  Value getTarget() const { return op->getOperand(1); }

  Operation *op;
  /// The scalar ops, after the pass's position, that compute the target.
  SetVector<Operation *> steps;
  /// Whether the target depends on the total that an earlier search finds, as a
  /// draw from a nucleus does. Its bins are then only a prediction.
  bool isPredicted = false;
  Expr first, last;
};

/// The searches that share a pass, which takes the place of the first.
class SharedPass {
public:
  SharedPass(Emitter &e, const RunningTotal &running, Operation *first)
      : e(e), running(running), searches{{first}} {}

  /// Adds a later search, unless its target cannot be known or predicted in
  /// time.
  bool tryAdd(Operation *op);
  void expand();

private:
  bool findSteps(Value value, Search &search, int &budget) const;
  void chooseBins();
  RunningTotal::Place find(const Search &search, const SetExpr &near);
  void replace(const Search &search, const SetExpr &near, const SetExpr &head);

  Emitter &e;
  const RunningTotal &running;
  SmallVector<Search, 2> searches;
};
} // namespace

bool SharedPass::findSteps(Value value, Search &search, int &budget) const {
  Operation *position = searches.front().op, *op = value.getDefiningOp();
  if (!op || op->getBlock() != position->getBlock() ||
      op->isBeforeInBlock(position) || search.steps.contains(op))
    return true;
  if (auto reach = dyn_cast<ReachOp>(op)) {
    search.isPredicted = true;
    return value == reach.getTotal() &&
           std::ranges::find(searches, op, &Search::op) != searches.end();
  }
  --budget;
  return budget >= 0 && isPure(op) && !op->hasTrait<RowLevel>() &&
         op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) {
                        return findSteps(operand, search, budget);
                      }) &&
         search.steps.insert(op);
}

bool SharedPass::tryAdd(Operation *op) {
  // Each search adds a test to the pass, and two copies of its steps before it.
  constexpr int kMaxSearches = 8, kMaxSteps = 256;
  Search search{op};
  int budget = kMaxSteps;
  if (searches.size() == kMaxSearches ||
      op->getBlock() != searches.front().op->getBlock() ||
      !findSteps(search.getTarget(), search, budget) ||
      (search.isPredicted && isa<PrefixOp>(op)))
    return false;
  searches.push_back(std::move(search));
  return true;
}

/// The histogram bounds the total that a search will find. A target that
/// depends on that total is computed from each bound, and probably lies in
/// between.
void SharedPass::chooseBins() {
  IRMapping fromLeast, fromMost;
  for (Search &search : searches) {
    for (Operation *step : search.steps)
      for (IRMapping *mapping : {&fromLeast, &fromMost})
        e.clone(*step, *mapping);
    Expr a = e(fromLeast.lookupOrDefault(search.getTarget()));
    Expr b = search.isPredicted
                 ? e(fromMost.lookupOrDefault(search.getTarget()))
                 : a;
    Expr least = signedMin(a, b), most = signedMax(a, b);
    Found early = running.search(signedMax(least, 1)),
          late = running.search(signedMax(most, 1));
    Expr isEmpty = signedLess(most, 1);
    search.first = select(~isEmpty, early.bin, -1);
    search.last = select(~isEmpty, late.bin, -1);
    if (auto reach = dyn_cast<ReachOp>(search.op)) {
      fromLeast.map(reach.getTotal(),
                    Value(min(signedMax(least, 0), running.getTotal())));
      fromMost.map(reach.getTotal(),
                   Value(select(~isEmpty, late.before + late.inside, 0)));
    }
  }
}

RunningTotal::Place SharedPass::find(const Search &search,
                                     const SetExpr &near) {
  Expr target = e(search.getTarget());
  Expr isPositive = ~signedLess(target, 1);
  Expr bin = running.search(signedMax(target, 1)).bin;
  auto findIn = [&](const SetExpr &entries) -> Exprs {
    auto [score, rank, total] = running.find(entries, signedMax(target, 1));
    return {score, rank, total};
  };
  auto findAfterMiss = [&] {
    SetExpr missed =
        running.getSet()
            .filter([&](Entry entry) { return running.binOf(entry) == bin; })
            .compact(kMaxBins);
    markRare(Value(missed).getDefiningOp());
    return findIn(missed);
  };
  Exprs place = e.choose(
      isPositive & (target <= running.getTotal()),
      [&] {
        bool mayMiss = search.isPredicted && !running.hasExactBins();
        return e.choose(
            mayMiss ? bin - search.first <= search.last - search.first
                    : e.boolean(true),
            [&] { return findIn(near); }, findAfterMiss);
      },
      [&]() -> Exprs {
        return {near.getNoScore(),
                e.constant(running.getOrder().getRankType(), -1),
                select(isPositive, running.getTotal(), 0)};
      });
  return {place[0], place[1], place[2]};
}

void SharedPass::replace(const Search &search, const SetExpr &near,
                         const SetExpr &head) {
  const Order &order = running.getOrder();
  e.setInsertionPoint(search.op);
  e.setLoc(search.op->getLoc());
  auto [score, rank, total] = find(search, near);
  // Without an entry the rank has all bits set, which no entry's has.
  Expr exists = rank != -1;
  if (isa<ReachOp>(search.op))
    return search.op->replaceAllUsesWith(Emitter::unwrap(
        {score, select(exists, order.indexOf(rank), -1), total}));
  Expr bound =
      select(exists, rank + 1,
             select(signedLess(e(search.getTarget()), 1), rank.like(0), -1));
  search.op->getResult(0).replaceAllUsesWith(
      head.filter([&](Entry entry) { return order.rank(entry) < bound; }));
}

void SharedPass::expand() {
  e.setInsertionPoint(searches.front().op);
  e.setLoc(searches.front().op->getLoc());
  // `near` holds the entries in the searches' bins. If a search is a `prefix`,
  // `head` holds those in all bins up to the last that any search needs.
  SetExpr near = running.getSet(), head = near;
  if (!running.hasExactBins()) {
    chooseBins();
    if (std::ranges::any_of(searches, llvm::IsaPred<PrefixOp>, &Search::op)) {
      Expr end = e.i32(0);
      for (const Search &search : searches)
        end = max(end, search.last + 1);
      near =
          near.filter([&](Entry entry) { return running.binOf(entry) < end; });
      head = near.compact();
    }
    near = near.filter([&](Entry entry) {
                 Expr isWanted = e.boolean(false);
                 for (const Search &search : searches)
                   isWanted = isWanted |
                              running.mayBeIn(entry, search.first, search.last);
                 return isWanted;
               })
               .compact();
  }
  for (const Search &search : searches) {
    replace(search, near, head);
    search.op->erase();
  }
}

static void expand(RunningTotalOp op, ArrayRef<Operation *> searches) {
  Emitter e(op);
  RunningTotal running(e, op);
  op.getTotal().replaceAllUsesWith(running.getTotal());
  while (!searches.empty()) {
    SharedPass pass(e, running, searches.consume_front());
    while (!searches.empty() && pass.tryAdd(searches.front()))
      searches.consume_front();
    pass.expand();
  }
  op.getResult().replaceAllUsesWith(op.getSource());
  op.erase();
}

namespace {
struct ExpandPrefixesPass
    : ir::impl::ExpandPrefixesPassBase<ExpandPrefixesPass> {
  void runOnOperation() override {
    llvm::MapVector<Operation *, SmallVector<Operation *>> searchesOf;
    getOperation().walk([&](Operation *op) {
      if (isa<RunningTotalOp>(op))
        searchesOf.try_emplace(op);
      if (isa<ReachOp, PrefixOp>(op))
        searchesOf[op->getOperand(0).getDefiningOp()].push_back(op);
    });
    for (auto &[op, searches] : searchesOf)
      expand(cast<RunningTotalOp>(op), searches);
  }
};
} // namespace
