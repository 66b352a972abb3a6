// Chooses a method for each selection, and puts its stages together: the
// candidates, their boundary bin, and a `best` of the few entries in that.

#include "Selection/Boundary.h"
#include "Selection/Narrowing.h"
#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/PlannedSize.h"
#include "topk/Dialect/Topk/IR/Updates.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk::ir {
#define GEN_PASS_DEF_EXPANDSELECTIONSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// Each selection's histogram takes shared memory for the whole kernel, so any
/// more than this many are left to radix rounds, whose histograms share theirs.
constexpr int kMaxFastSelections = 8;

//===----------------------------------------------------------------------===//
// Choosing the method
//===----------------------------------------------------------------------===//

static Method chooseMethod(Operation *op) {
  ScheduleAttr schedule = op->getParentOfType<KernelOp>().getScheduleAttr();
  Operation *base = getBaseSet(op->getOperand(0)).getDefiningOp();
  if (!schedule || schedule.getMethod() == Method::Radix)
    return Method::Radix;
  if (schedule.getMethod() == Method::Network)
    return isa_and_present<LoadOp, RangeOp>(base) ? Method::Network
                                                  : Method::Radix;
  // An estimate looks at all of a range of known size, and so is always close.
  if (auto range = dyn_cast_if_present<RangeOp>(base))
    return isa<RankingOp>(op) && matchPattern(range.getN(), m_Constant())
               ? Method::Rank
               : Method::Radix;
  if (!isa_and_present<LoadOp>(base))
    return Method::Radix;

  // The schedule's method was chosen for the program's k. It does not suit a
  // selection whose n may be far larger, and a bracket does not list a ranking.
  Method method = schedule.getMethod();
  if (isa<RankingOp>(op))
    return method == Method::Bracket ? Method::Guess : method;
  if (hasPlannedSize(op) || method == Method::Histogram)
    return method;
  return method == Method::Rank ? Method::Histogram : Method::Bracket;
}

//===----------------------------------------------------------------------===//
// The expansions
//===----------------------------------------------------------------------===//

namespace {
/// The entries that are left to rank, and how many of them win.
struct Undecided {
  SetExpr set;
  Expr needed;
  /// What left them, if a histogram did.
  std::optional<Boundary> boundary = std::nullopt;
};

/// A `kth`, and perhaps one that asks for the next place, as interpolating
/// does. The second needs no candidates of its own.
struct Neighbours {
  KthOp first, second = nullptr;
};

class Expansion {
public:
  Expansion(SelectionOpInterface op, Method method, Value trace, int number)
      : e(op), method(method), selection{{e, op.getSource()},
                                         {e, op.getRegion(), op.getTies()},
                                         trace,
                                         number} {}

  void expand(BestOp op);
  void expand(RankingOp op);
  void expand(ArrayRef<Neighbours> group);

private:
  Expr getN(Value n) { return signedMax(e(n), 0); }
  void appendBest(Method by, Expr n, Value sink);
  void appendByLength(AppendOp append, Expr n);
  SetExpr best(const SetExpr &set, Expr n);
  SetExpr below(const SetExpr &set, Expr bound);
  Undecided narrow(const Candidates &candidates, Places places);
  Expr getLastRank(const Undecided &undecided);
  Expr getLastPlace();
  void replace(KthOp op, const SetExpr &set, Expr place, Expr rank);
  void replace(Neighbours ops, Places places, const Undecided &left);

  Emitter e;
  Method method;
  Selection selection;
  const SetExpr &all = selection.all;
  const Order &order = selection.order;
};
} // namespace

SetExpr Expansion::best(const SetExpr &set, Expr n) {
  auto op = BestOp::create(e, set, n, order.getTies());
  set.fillRegionOf(op, [&](Entry entry) { return order.key(entry); });
  return {e, op};
}

SetExpr Expansion::below(const SetExpr &set, Expr bound) {
  return set.filter([&](Entry entry) { return order.rank(entry) < bound; });
}

Expr Expansion::getLastRank(const Undecided &undecided) {
  auto lastOf = [&](const SetExpr &winners) -> Exprs {
    return {winners.map([&](Entry entry) { return order.rank(entry); })
                .reduce(Combiner::UMax)};
  };
  const std::optional<Boundary> &boundary = undecided.boundary;
  auto byRanking = [&] {
    return lastOf(best(undecided.set, undecided.needed));
  };
  if (!boundary)
    return byRanking()[0];
  return e.choose(~boundary->isCrowded(), byRanking,
                  [&] { return lastOf(below(all, boundary->findBound())); })[0];
}

Undecided Expansion::narrow(const Candidates &candidates, Places places) {
  if (method == Method::Rank && isCompacted(candidates.set))
    return {candidates.set, places.getFirst()};
  Boundary boundary(selection, candidates, places);
  return {boundary.getUndecided(), boundary.getNeeded(), boundary};
}

/// Appends each winner as soon as a stage has decided it.
void Expansion::appendBest(Method by, Expr n, Value sink) {
  selection.note(SelectPath::OnePass);
  auto decide = [&](const Candidates &candidates) {
    Boundary boundary(selection, candidates, {n});
    e.when(
        // A short window is not worth the code for a crowded bin.
        by == method ? ~boundary.isCrowded() : e.boolean(true),
        [&] {
          boundary.getWinners().appendTo(sink);
          best(boundary.getUndecided(), boundary.getNeeded()).appendTo(sink);
        },
        [&] { below(all, boundary.findBound()).appendTo(sink); });
  };
  if (by == Method::Network)
    return best(all, n).appendTo(sink);
  if (by == Method::Histogram)
    return decide(findCandidates(selection, by, Places{n}).front());
  if (by != Method::Rank)
    return appendOrDecide(selection, by, n, sink, decide);
  best(findCloseCandidates(selection, n, kMaxDirectEntries).set, n)
      .appendTo(sink);
}

/// Whether a set is a view of a window whose bounds only the kernel knows.
static bool hasRaggedWindow(Value set) {
  auto load = getBaseSet(set).getDefiningOp<LoadOp>();
  return load && !(matchPattern(load.getFrom(), m_Constant()) &&
                   matchPattern(load.getTo(), m_Constant()));
}

/// A schedule is chosen for the matrix's width. In a window that turns out to
/// be short, a threshold would keep much of it, and the team's blocks would
/// only wait for each other. One block then makes a histogram of all of it.
void Expansion::appendByLength(AppendOp append, Expr n) {
  Value sink = append.getSink();
  auto asPlanned = [&] { appendBest(method, n, sink); };
  if ((method != Method::Guess && method != Method::Bracket) ||
      !hasRaggedWindow(all) || !endsKernel(append) ||
      !getUpdatedMatrices(append->getParentOfType<KernelOp>()).empty())
    return asPlanned();

  constexpr int64_t kMostPerThread = 16, kMostOnCpu = 4096, kMostPerWinner = 8;
  ScheduleAttr schedule = e.getSchedule();
  int64_t most =
      schedule.getCpu() ? kMostOnCpu : schedule.getThreads() * kMostPerThread;
  auto [begin, end] = all.bounds();
  Expr size = end - begin;
  e.when((size > most) | (size / kMostPerWinner > n), asPlanned, [&] {
    OpBuilder::InsertionGuard guard(e);
    e.createBlock(&AloneOp::create(e).getRegion());
    appendBest(Method::Histogram, n, sink);
  });
}

void Expansion::expand(RankingOp op) {
  int size = static_cast<int>(op.getScores().getType().getSize());
  Expr n = min(getN(op.getN()), size);
  selection.note(SelectPath::OnePass);
  if (method == Method::Network)
    return;
  if (method == Method::Rank) {
    // Small buffers let more rows share a multiprocessor.
    op.getSourceMutable().assign(
        findCloseCandidates(selection, n, 8 * size).set);
    return;
  }
  Candidates candidates = findCandidates(selection, method, Places{n}).front();
  op.getSourceMutable().assign(
      Boundary(selection, candidates, {n}).getShortlist());
}

/// Moves an append past the rest of its block, if that keeps the order of its
/// sink and of the trace's labels. `topk-split-on-chip` can then leave the end
/// of the selection to one block.
static void delay(AppendOp append, Value trace) {
  Block::iterator end = append->getBlock()->without_terminator().end();
  for (Operation &later :
       llvm::make_range(std::next(append->getIterator()), end)) {
    WalkResult result = later.walk([&](Operation *op) {
      bool isOrdered =
          llvm::is_contained(op->getOperands(), append.getSink()) ||
          (trace && isa<NoteOp>(op));
      return isOrdered ? WalkResult::interrupt() : WalkResult::advance();
    });
    if (result.wasInterrupted())
      return;
  }
  append->moveBefore(append->getBlock(), end);
}

void Expansion::expand(BestOp op) {
  Expr n = getN(op.getN());
  auto append =
      op->hasOneUse() ? dyn_cast<AppendOp>(*op->user_begin()) : nullptr;
  if (append && append->getBlock() == op->getBlock()) {
    delay(append, selection.trace);
    e.setInsertionPoint(append);
    Value sink = append.getSink();
    Expr isLong = isDense(all) ? all.count() > n : e.boolean(true);
    auto noteShort = [&] { selection.note(SelectPath::ShortRow); };
    // A network appends in order, and if no other append joins it, that may
    // spare the sink its sort.
    if (method == Method::Network &&
        llvm::any_of(sink.getUsers(), llvm::IsaPred<SortOp>)) {
      appendBest(method, n, sink);
      e.when(~isLong, noteShort);
    } else {
      e.when(
          isLong, [&] { appendByLength(append, n); },
          [&] {
            noteShort();
            all.appendTo(sink);
          });
    }
    append.erase();
    return op.erase();
  }

  // The rank of a key this wide cannot be a set's score.
  if (order.getKeyWidth() > 64)
    return;
  selection.note(SelectPath::OnePass);
  if (method == Method::Network)
    return;
  Candidates candidates = findCandidates(selection, method, Places{n}).front();
  if (method == Method::Rank)
    return op.getSourceMutable().assign(candidates.set);
  Undecided undecided = narrow(candidates, {n});
  Expr last = getLastRank(undecided);
  Expr bound = select(undecided.needed <= undecided.set.count(), last + 1, -1);
  bound = select(n != 0, bound, 0);
  // Entries above a bracket were only counted, so the row is read again.
  const SetExpr &pool = method == Method::Bracket ? all : candidates.set;
  op.replaceAllUsesWith(Value(below(pool, bound)));
  op.erase();
}

/// `rank` is that of the entry in this place of `set`, if it has one.
void Expansion::replace(KthOp op, const SetExpr &set, Expr place, Expr rank) {
  Expr index = order.indexOf(rank), score = set.scoreAt(index);
  Expr exists = place - 1 < set.count();
  op->replaceAllUsesWith(Emitter::unwrap(
      {select(exists, score, all.getNoScore()), select(exists, index, -1)}));
}

void Expansion::replace(Neighbours ops, Places places, const Undecided &left) {
  Expr rank = getLastRank(left);
  if (!ops.second)
    return replace(ops.first, left.set, left.needed, rank);
  Expr next =
      findLeastRank(left.set, order, select(left.needed != 0, rank + 1, 0));
  // At the ends of the set, an op's place need not be its usual one.
  for (KthOp op : {ops.first, ops.second}) {
    Expr n = getN(op.getN()), isLast = n == places.last;
    replace(op, left.set,
            select(n - 1 < places.last, left.needed + isLast.resize(32), 0),
            select(isLast, next, rank));
  }
}

/// No entry lies past it, and it is at least 1. A search of a row for a later
/// place would end as a missed guess.
Expr Expansion::getLastPlace() {
  if (!getLineage(all).back().getDefiningOp<LoadOp>())
    return e.i32(INT32_MAX);
  auto [begin, end] = all.bounds();
  return max(end - begin, 1);
}

void Expansion::expand(ArrayRef<Neighbours> group) {
  auto wanted = llvm::map_to_vector(group, [&](Neighbours ops) -> Places {
    Expr n = getN(ops.first.getN());
    if (!ops.second)
      return {n, Places::Kind::One};
    return {min(n + 1, getLastPlace()), Places::Kind::Two};
  });
  SmallVector<Undecided> undecided;
  if (method == Method::Network)
    selection.note(SelectPath::OnePass);
  if (method == Method::Radix || method == Method::Network) {
    SetExpr set = method == Method::Network || isCompacted(all)
                      ? all
                      : all.compact(kMaxDirectEntries);
    for (Places places : wanted)
      undecided.push_back({set, places.getFirst()});
  } else {
    selection.note(SelectPath::OnePass);
    for (auto [candidates, places] :
         llvm::zip(findCandidates(selection, method, wanted), wanted))
      undecided.push_back(narrow(candidates, places));
  }

  for (auto [ops, places, left] : llvm::zip(group, wanted, undecided))
    replace(ops, places, left);
  for (Neighbours ops : group) {
    ops.first.erase();
    if (ops.second)
      ops.second.erase();
  }
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Whether `later` asks for another place in the same order, before anything
/// needs the results of `group`.
static bool canJoin(ArrayRef<Neighbours> group, KthOp later) {
  KthOp first = group.front().first;
  auto isNeeded = [&](KthOp op) {
    return op && llvm::any_of(op->getUsers(), [&](Operation *user) {
             return !later->isBeforeInBlock(
                 op->getBlock()->findAncestorOpInBlock(*user));
           });
  };
  return first->getBlock() == later->getBlock() &&
         first.getSource() == later.getSource() &&
         haveSameOrder(first, later) &&
         llvm::none_of(group, [&](Neighbours ops) {
           return isNeeded(ops.first) || isNeeded(ops.second);
         });
}

/// Splits an integer into a value, which is null for a constant, and a constant
/// that is added to it.
static std::pair<Value, APInt> splitOffset(Value sum) {
  APInt offset(32, 0);
  if (matchPattern(sum, m_ConstantInt(&offset)))
    return {Value(), offset};
  auto add = sum.getDefiningOp<arith::AddIOp>();
  bool hasOffset = add && matchPattern(add.getRhs(), m_ConstantInt(&offset));
  return {hasOffset ? add.getLhs() : sum, offset};
}

static bool asksForNextPlace(KthOp op, KthOp later) {
  auto [base, offset] = splitOffset(op.getN());
  return splitOffset(later.getN()) == std::pair(base, offset + 1);
}

/// Takes from the front of `rest` each `kth` that can share a pass with
/// `first`, but no more than `room` of those that need candidates of their own.
static SmallVector<Neighbours>
takeGroup(KthOp first, ArrayRef<Operation *> &rest, int room) {
  SmallVector<Neighbours> group{{first}};
  for (; !rest.empty(); rest.consume_front()) {
    auto next = dyn_cast<KthOp>(rest.front());
    if (!next || chooseMethod(next) != chooseMethod(first) ||
        !canJoin(group, next))
      break;
    if (Neighbours &last = group.back();
        !last.second && asksForNextPlace(last.first, next))
      last.second = next;
    else if (std::ssize(group) < room)
      group.push_back({next});
    else
      break;
  }
  return group;
}

/// Computing an entry of `topk.segments` reads the row, so all are kept.
static void compactIfCostly(Operation *op) {
  Emitter e(op);
  if (getBaseSet(op->getOperand(0)).getDefiningOp<SegmentsOp>())
    op->setOperand(0, SetExpr(e, op->getOperand(0)).compact());
}

/// Whether at most one append to the sink runs, and at most once.
static bool isAppendedOnce(Value sink) {
  auto appends = llvm::filter_to_vector(sink.getUsers(), [](Operation *op) {
    return !isa<SortOp, ExpandOp>(op);
  });
  if (appends.size() == 2 &&
      !insideMutuallyExclusiveRegions(appends[0], appends[1]))
    return false;
  return appends.size() <= 2 && llvm::none_of(appends, [](Operation *op) {
           return op->getParentOfType<LoopLikeOpInterface>();
         });
}

namespace {
struct ExpandSelectionsPass
    : ir::impl::ExpandSelectionsPassBase<ExpandSelectionsPass> {
  void runOnOperation() override {
    SmallVector<Operation *> selections;
    Value trace;
    getOperation().walk([&](Operation *op) {
      if (isa<SelectionOpInterface>(op))
        selections.push_back(op);
      if (auto note = dyn_cast<NoteOp>(op); note && note.getPaths())
        trace = note.getTrace();
      if (auto sort = dyn_cast<SortOp>(op);
          sort && isAppendedOnce(sort.getSink()))
        sort.setDistinct(true);
    });

    int fast = 0;
    for (ArrayRef<Operation *> rest = selections; !rest.empty();) {
      Operation *op = rest.consume_front();
      Method method =
          fast < kMaxFastSelections ? chooseMethod(op) : Method::Radix;
      SmallVector<Neighbours> group;
      if (auto kth = dyn_cast<KthOp>(op)) {
        group = takeGroup(kth, rest, kMaxFastSelections - fast);
        op = group.back().second ? group.back().second : group.back().first;
      }

      compactIfCostly(op);
      if (!group.empty())
        Expansion(cast<KthOp>(op), method, trace, fast).expand(group);
      else if (method != Method::Radix)
        TypeSwitch<Operation *>(op).Case<BestOp, RankingOp>(
            [&](auto op) { Expansion(op, method, trace, fast).expand(op); });
      if (method != Method::Radix)
        fast += std::max<int>(group.size(), 1);
    }
  }
};
} // namespace
