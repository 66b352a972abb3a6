#include "Candidates.h"

#include "Narrowing.h"
#include "Thresholds.h"
#include "topk/Dialect/Topk/IR/Buffers.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::ir;

void Selection::note(SelectPath path) const {
  if (trace)
    NoteOp::create(all.getEmitter(), static_cast<uint32_t>(path), trace);
}

SetExpr Selection::compactForRefill(const SetExpr &set, int expect) const {
  SetExpr compacted = set.compact(expect);
  Value(compacted).getDefiningOp()->setDiscardableAttr(
      kOwnerAttr, set.getEmitter().getDenseI32ArrayAttr({number, buffers++}));
  return compacted;
}

namespace {
/// Keeps the entries between estimated thresholds, and mends the result where
/// the estimate was wrong.
class FirstPass {
public:
  /// Emits the pass over the row, and uses none of its results, so that the
  /// passes for several n become one sweep. `expect` is 0, or for a close
  /// threshold the size of its small buffer.
  FirstPass(const Selection &selection, const Thresholds &guess, Places places,
            Value sink, int expect = 0)
      : e(selection.all.getEmitter()), selection(selection), all(selection.all),
        order(selection.order), guess(guess), places(places), n(places.last),
        sink(sink), expect(expect), isBracket(Value(guess.upper)),
        keepsAll(isDense(all) ? e.boolean(false)
                              : guess.lower == e.f32(-INFINITY)),
        first(selection.compactForRefill(
            all.filter([&](Entry entry) { return isBetween(entry); }), expect)),
        above(takeAbove(
            [&](Entry entry) { return order.beats(entry, guess.upper); })) {}

  Candidates finish() const { return refill(mend()); }
  void appendOrDecide(function_ref<void(const Candidates &)> decide) const;

private:
  /// What the candidates are in the end. Only scalars can leave a branch.
  struct Outcome {
    Outcome(Expr isRight, const Exprs &all)
        : isRight(isRight), missed(all[0]), begin(all[1]), end(all[2]),
          firstRank(all[3]), endRank(all[4]), above(all[5]),
          keepsFirst(all[6]) {}

    /// Whether they are just the first pass's entries.
    Expr isRight;
    /// If `missed`, the candidates are the entries whose rank is below
    /// `endRank` and, for a bracket, at least `firstRank`. If not, they are the
    /// entries in the columns [begin, end) that tie at the first pass's lower
    /// threshold, and if `keepsFirst`, that pass's entries. `above` is as in
    /// `Candidates`.
    Expr missed, begin, end, firstRank, endRank, above, keepsFirst;
  };

  /// The test is strict, which keeps a plateau of zeros or of masks out.
  Expr isBetween(Entry entry) const {
    Expr isHigh = order.beats(entry, guess.lower) | keepsAll;
    return isBracket ? isHigh & ~order.beats(entry, guess.upper) : isHigh;
  }

  Expr takeAbove(OfEntry isAbove) const;
  Exprs withTies(Expr begin, Expr end) const;
  Exprs withPlateau(const SetExpr &ties, LocateOp found) const;
  Exprs recover(Expr isUpperSafe, Expr missing) const;
  Exprs retry(Expr isInside) const;
  Expr hasTooMany() const;
  Outcome mend() const;
  Candidates refill(const Outcome &outcome) const;

  Emitter &e;
  const Selection &selection;
  const SetExpr &all;
  const Order &order;
  Thresholds guess;
  Places places;
  Expr n;
  Value sink;
  int expect;
  bool isBracket;
  /// Whether the sample found so few of a filtered set that all of it is kept.
  Expr keepsAll;
  SetExpr first;
  Expr above;
};
} // namespace

/// Counts the entries above a bracket, and drafts them if there is a sink.
Expr FirstPass::takeAbove(OfEntry isAbove) const {
  if (!isBracket)
    return e.i32(0);
  SetExpr set = all.filter(isAbove);
  return sink ? e.emit<DraftOp>(set, sink) : set.count();
}

Exprs FirstPass::withTies(Expr begin, Expr end) const {
  Expr noRank = e.constant(order.getRankType(), 0);
  return {e.boolean(false), begin, end, noRank, noRank, above, e.boolean(true)};
}

/// The outcome if `found` has the ties that the first pass lacked. A plateau
/// may be most of the row, so only those in the wanted places become
/// candidates.
Exprs FirstPass::withPlateau(const SetExpr &ties, LocateOp found) const {
  Expr begin = e(found.getBegin()), end = e(found.getEnd());
  if (places.kind == Places::Kind::Prefix)
    return withTies(begin, end);
  // The search has stopped at the tie in the last place.
  bool isPair = places.kind == Places::Kind::Two;
  auto indicesIn = [&](Expr from, Expr to) {
    return ties.slice(from, to).map([](Entry entry) { return entry.index; });
  };
  if (order.getTies() == End::Low)
    begin = isPair
                ? max(indicesIn(begin, end - 1).reduce(Combiner::UMax), begin)
                : end - 1;
  else
    end =
        (isPair ? min(indicesIn(begin + 1, end).reduce(Combiner::UMin), end - 1)
                : begin) +
        1;
  Expr size = e.i32(isPair ? 2 : 1);
  Expr keepsFirst = e(found.getCount()) < size;
  Expr noRank = e.constant(order.getRankType(), 0);
  return {e.boolean(false), begin,  end,
          noRank,           noRank, select(keepsFirst, above, n - size),
          keepsFirst};
}

/// `isInside` tells that the first pass did take the n-th best entry.
Exprs FirstPass::retry(Expr isInside) const {
  selection.note(SelectPath::MissedGuess);
  auto fits = [&](Expr higher, Expr inside) {
    constexpr int kAlwaysFits = 2048;
    if (expect != 0)
      return higher + inside <= std::min(expect, kMaxDirectEntries);
    return isBracket ? inside <= kAlwaysFits
                     : (higher + inside) / 2 <= max(n, kAlwaysFits);
  };
  Expr outside = select(isInside, above, 0);
  SetExpr pool =
      all.filter([&](Entry entry) { return ~isInside | isBetween(entry); });
  RankRange range = narrowRanks(pool, order, places.getFirst() - outside, fits);
  if (places.kind == Places::Kind::Two) {
    // The second place may be that of the next entry after the range.
    Expr next = findLeastRank(pool, order, range.end);
    range.end = max(next + 1, next);
  }
  Expr higher = isBracket ? outside + range.above : e.i32(0);
  if (sink)
    higher =
        takeAbove([&](Entry entry) { return order.rank(entry) < range.begin; });
  auto [begin, end] = all.bounds();
  return {e.boolean(true), begin,           end, range.begin, range.end,
          higher,          e.boolean(false)};
}

/// Looks for the `missing` entries on a plateau at the lower threshold.
Exprs FirstPass::recover(Expr isUpperSafe, Expr missing) const {
  auto giveUp = [&] { return retry(isUpperSafe & (missing == 0)); };
  if (!order.hasExactTies())
    return giveUp();
  SetExpr ties =
      all.filter([&](Entry entry) { return order.tiesAt(entry, guess.lower); });
  // If the first pass kept all, it has already taken the plateau.
  auto found = LocateOp::create(
      e, ties, select(isUpperSafe & ~keepsAll, missing, 0), order.getTies());
  return e.choose((missing != 0) & (e(found.getCount()) == missing),
                  [&] {
                    selection.note(SelectPath::Plateau);
                    return withPlateau(ties, found);
                  },
                  giveUp);
}

/// Whether narrowing the first pass's entries is quicker than ranking them from
/// memory. A bracket gets so many if it holds a plateau.
Expr FirstPass::hasTooMany() const {
  auto [begin, end] = all.bounds();
  Expr found = first.count(), isMost = found > (end - begin) / 2;
  ScheduleAttr schedule = e.getSchedule();
  if (expect != 0)
    return found > std::max(expect, kMaxDirectEntries);
  if (!isBracket)
    return isMost & (found / 8 > n);
  // Each block of a grid has a buffer, and their number is not known here.
  if (schedule.getGrid())
    return isMost & (found / 8 > kMaxBins);
  return found > std::max(schedule.getCapacity(), kMaxBins);
}

FirstPass::Outcome FirstPass::mend() const {
  Expr isUpperSafe = above < max(places.getFirst(), 1);
  Expr missing = signedMax(n - above - first.count(), 0);
  Expr isRight = isUpperSafe & ((missing == 0) | keepsAll) & ~hasTooMany();
  return {isRight, e.choose(
                       isRight, [&] { return withTies(e.i32(0), e.i32(0)); },
                       [&] { return recover(isUpperSafe, missing); })};
}

Candidates FirstPass::refill(const Outcome &outcome) const {
  auto isExtra = [&](Entry entry) {
    Expr rank = order.rank(entry), inRange = rank < outcome.endRank;
    return select(outcome.missed,
                  isBracket ? inRange & (rank >= outcome.firstRank) : inRange,
                  order.tiesAt(entry, guess.lower));
  };
  // Of a prefix, only a miss drops the first pass's entries.
  Expr keepsFirst = places.kind == Places::Kind::Prefix ? ~outcome.missed
                                                        : outcome.keepsFirst;
  SetExpr wanted = all.filter([&](Entry entry) {
    Expr inSlice = entry.index - outcome.begin < outcome.end - outcome.begin;
    return (keepsFirst & isBetween(entry)) | (inSlice & isExtra(entry));
  });
  SetExpr extra = all.slice(outcome.begin, outcome.end).filter(isExtra);
  SetExpr set(e, RefillOp::create(e, wanted, first, outcome.isRight, keepsFirst,
                                  extra));
  return {set, outcome.above, guess.low, guess.high, outcome.isRight};
}

void FirstPass::appendOrDecide(
    function_ref<void(const Candidates &)> decide) const {
  Outcome outcome = mend();
  if (isBracket)
    CommitOp::create(e, outcome.above, sink);
  if (!order.hasExactTies())
    return decide(refill(outcome));
  // A plateau gives exactly as many entries as were missing.
  auto appendPlateau = [&] {
    first.appendTo(sink);
    all.slice(outcome.begin, outcome.end)
        .filter([&](Entry entry) { return order.tiesAt(entry, guess.lower); })
        .appendTo(sink);
  };
  e.when(
      outcome.isRight | outcome.missed, [&] { decide(refill(outcome)); },
      appendPlateau);
}

/// A set that is not a row is cheap to compute again, so all of it is kept if
/// too little reaches the threshold.
static Candidates keepClose(const Selection &selection, const Thresholds &guess,
                            Expr n, int expect) {
  Emitter &e = n.getEmitter();
  auto filterIf = [&](Expr isFiltered) {
    return selection.all.filter([&](Entry entry) {
      return ~isFiltered | selection.order.reaches(entry, guess.lower);
    });
  };
  SetExpr close = selection.compactForRefill(filterIf(e.boolean(true)), expect);
  Expr enough = close.count() >= n;
  e.when(enough, nullptr, [&] { selection.note(SelectPath::MissedGuess); });
  SetExpr wanted = filterIf(enough);
  SetExpr set(
      e, RefillOp::create(e, wanted, close, enough, e.boolean(false), wanted));
  return {set, e.i32(0), guess.lower, guess.high, enough};
}

Candidates ir::findCloseCandidates(const Selection &selection, Expr n,
                                   int expect) {
  // The n-th best entry may be the one at the threshold itself.
  Thresholds guess = estimateLower(selection.all, selection.order, n - 1);
  Candidates close =
      getBaseSet(selection.all).getDefiningOp<LoadOp>()
          ? FirstPass(selection, guess, {n}, /*sink=*/nullptr, expect).finish()
          : keepClose(selection, guess, n, expect);
  if (selection.trace)
    n.getEmitter().when(close.isFirstPass &
                            (close.set.count() > kMaxDirectEntries),
                        [&] { selection.note(SelectPath::Refined); });
  return close;
}

static SmallVector<Thresholds> estimate(const Selection &selection,
                                        Method method, ArrayRef<Expr> ns) {
  if (method == Method::Bracket)
    return estimateBrackets(selection.all, selection.order, ns);
  return llvm::map_to_vector(ns, [&](Expr n) {
    return estimateLower(selection.all, selection.order, n);
  });
}

void ir::appendOrDecide(const Selection &selection, Method method, Expr n,
                        Value sink,
                        function_ref<void(const Candidates &)> decide) {
  FirstPass(selection, estimate(selection, method, n).front(), {n}, sink)
      .appendOrDecide(decide);
}

SmallVector<Candidates> ir::findCandidates(const Selection &selection,
                                           Method method,
                                           ArrayRef<Places> wanted) {
  Exprs ns =
      llvm::map_to_vector<4>(wanted, [](Places places) { return places.last; });
  const SetExpr &all = selection.all;
  Emitter &e = all.getEmitter();
  if (method == Method::Rank && ns.size() == 1)
    return {findCloseCandidates(selection, ns.front(), kMaxDirectEntries)};
  if (method == Method::Rank || method == Method::Histogram) {
    Thresholds range = estimateLower(all, selection.order, e.i32(0));
    return SmallVector<Candidates>(ns.size(),
                                   {all, e.i32(0), range.low, range.high,
                                    e.boolean(true), /*isWholeRow=*/true});
  }

  SmallVector<Thresholds> guesses = estimate(selection, method, ns);
  std::vector<FirstPass> passes;
  for (auto [guess, places] : llvm::zip(guesses, wanted))
    passes.emplace_back(selection, guess, places, /*sink=*/nullptr);
  return llvm::map_to_vector(passes,
                             [](FirstPass &pass) { return pass.finish(); });
}
