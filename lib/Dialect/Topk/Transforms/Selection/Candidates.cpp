#include "Candidates.h"

#include "Thresholds.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::ir;

void Selection::note(SelectPath path) const {
  if (trace)
    NoteOp::create(all.getEmitter(), static_cast<uint32_t>(path), trace);
}

/// Compacts a set whose buffer a `topk.refill` will take over.
static SetExpr compactForRefill(const Selection &selection, const SetExpr &set,
                                size_t part = 0, int expect = 0) {
  SetExpr compacted = set.compact(expect);
  Value(compacted).getDefiningOp()->setDiscardableAttr(
      "topk.owner", set.getEmitter().getDenseI32ArrayAttr(
                        {selection.number, static_cast<int32_t>(part)}));
  return compacted;
}

static SetExpr keepClose(const Selection &selection, Expr threshold,
                         Expr isFiltered) {
  return selection.all.filter([&](Entry entry) {
    return ~isFiltered | selection.order.reaches(entry, threshold);
  });
}

Candidates ir::guessCloseCandidates(const Selection &selection, Expr n,
                                    int expect) {
  Emitter &e = n.getEmitter();
  // The n-th best entry may be the one at the threshold itself.
  Thresholds guess = estimateLower(selection.all, selection.order, n - 1);
  SetExpr close = compactForRefill(
      selection, keepClose(selection, guess.lower, e.boolean(true)), 0, expect);
  Expr enough = close.count() >= n;
  e.when(enough, nullptr, [&] { selection.note(SelectPath::MissedGuess); });
  return {close, e.i32(0), guess.lower, guess.high, enough};
}

Candidates ir::findCloseCandidates(const Selection &selection, Expr n,
                                   int expect) {
  Emitter &e = n.getEmitter();
  Candidates found = guessCloseCandidates(selection, n, expect);
  SetExpr wanted = keepClose(selection, found.low, found.isFirstPass);
  found.set = {e, RefillOp::create(e, wanted, found.set, found.isFirstPass,
                                   e.boolean(false), selection.all)};
  return found;
}

namespace {
/// Keeps the entries between estimated thresholds, and mends the result where
/// the estimate was wrong.
class FirstPass {
public:
  /// Emits the pass over the row, and uses none of its results, so that the
  /// passes for several n become one sweep.
  FirstPass(const Selection &selection, const Thresholds &guess, Expr n,
            Value sink, size_t part)
      : e(n.getEmitter()), selection(selection), all(selection.all),
        order(selection.order), guess(guess), n(n), sink(sink),
        isBracket(Value(guess.upper)),
        keepsAll(isDense(all) ? e.boolean(false)
                              : guess.lower == e.f32(-INFINITY)),
        first(compactForRefill(
            selection,
            all.filter([&](Entry entry) { return isBetween(entry); }), part)),
        above(takeAbove(
            [&](Entry entry) { return order.beats(entry, guess.upper); })) {}

  Candidates finish() const { return refill(mend()); }
  void appendOrDecide(function_ref<void(const Candidates &)> decide) const;

private:
  /// What the candidates are in the end. Only scalars can leave a branch.
  struct Outcome {
    Outcome(Expr isRight, const Exprs &all)
        : isRight(isRight), missed(all[0]), begin(all[1]), end(all[2]),
          lower(all[3]), upper(all[4]), above(all[5]) {}

    /// Whether they are just the first pass's entries.
    Expr isRight;
    /// If `missed`, the candidates are the entries whose plain merit is at
    /// least `lower` and, for a bracket, at most `upper`. If not, they are the
    /// first pass's entries, and those in the columns [begin, end) that tie at
    /// its lower threshold. `above` is as in `Candidates`.
    Expr missed, begin, end, lower, upper, above;
  };

  /// The test is strict, which keeps a plateau of zeros or of masks out.
  Expr isBetween(Entry entry) const {
    Expr isHigh = order.beats(entry, guess.lower) | keepsAll;
    return isBracket ? isHigh & ~order.beats(entry, guess.upper) : isHigh;
  }

  Expr takeAbove(OfEntry isAbove) const;
  Exprs withTies(Expr begin, Expr end) const;
  Exprs recover(Expr isUpperSafe, Expr missing) const;
  Exprs retry() const;
  Outcome mend() const;
  Candidates refill(const Outcome &outcome) const;

  Emitter &e;
  const Selection &selection;
  const SetExpr &all;
  const Order &order;
  Thresholds guess;
  Expr n;
  Value sink;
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
  return {e.boolean(false), begin, end, guess.low, guess.high, above};
}

Exprs FirstPass::retry() const {
  selection.note(SelectPath::MissedGuess);
  auto isSmall = [&](Expr higher, Expr inside) {
    constexpr int kAlwaysFits = 4096;
    return isBracket ? inside <= kAlwaysFits
                     : (higher + inside) / 2 <= max(n, kAlwaysFits / 2);
  };
  auto [lower, upper] = narrowByRadix(all, order, n, isSmall);
  Expr higher =
      takeAbove([&](Entry entry) { return order.plainMerit(entry) > upper; });
  auto [begin, end] = all.bounds();
  return {e.boolean(true), begin, end, lower, isBracket ? upper : guess.high,
          higher};
}

/// Looks for the `missing` entries on a plateau at the lower threshold.
Exprs FirstPass::recover(Expr isUpperSafe, Expr missing) const {
  if (!order.hasExactTies())
    return retry();
  // The search reads the row in order, which is slow. A plateau that is worth
  // it shows itself within this many columns for each entry wanted.
  constexpr int kReach = 16;
  auto [begin, end] = all.bounds();
  Expr reach = min(n.resize(64) * kReach, (end - begin).resize(64)).resize(32);
  SetExpr near = order.getTies() == End::Low ? all.slice(begin, begin + reach)
                                             : all.slice(end - reach, end);
  auto ties =
      LocateOp::create(e, near.filter([&](Entry entry) {
        return order.tiesAt(entry, guess.lower);
      }),
                       select(isUpperSafe, missing, 0), order.getTies());
  return e.choose((missing != 0) & (e(ties.getCount()) == missing),
                  [&] {
                    selection.note(SelectPath::Plateau);
                    return withTies(e(ties.getBegin()), e(ties.getEnd()));
                  },
                  [&] { return retry(); });
}

FirstPass::Outcome FirstPass::mend() const {
  auto [begin, end] = all.bounds();
  Expr found = first.count();
  Expr isUpperSafe = above < max(n, 1);
  Expr missing = signedMax(n - above - found, 0);
  // Radix rounds are quicker than ranking half of the row from memory.
  Expr tooMany = (found > (end - begin) / 2) &
                 (found / 8 > (isBracket ? e.i32(kMaxBins) : n));
  Expr isRight = isUpperSafe & ((missing == 0) | keepsAll) & ~tooMany;
  return {isRight, e.choose(
                       isRight, [&] { return withTies(e.i32(0), e.i32(0)); },
                       [&] { return recover(isUpperSafe, missing); })};
}

Candidates FirstPass::refill(const Outcome &outcome) const {
  auto isExtra = [&](Entry entry) {
    Expr merit = order.plainMerit(entry), inRange = ~(merit < outcome.lower);
    return select(outcome.missed,
                  isBracket ? inRange & ~(merit > outcome.upper) : inRange,
                  order.tiesAt(entry, guess.lower));
  };
  SetExpr wanted = all.filter([&](Entry entry) {
    Expr inSlice = entry.index - outcome.begin < outcome.end - outcome.begin;
    return (~outcome.missed & isBetween(entry)) | (inSlice & isExtra(entry));
  });
  SetExpr extra = all.slice(outcome.begin, outcome.end).filter(isExtra);
  SetExpr set(e, RefillOp::create(e, wanted, first, outcome.isRight,
                                  ~outcome.missed, extra));
  return {set, outcome.above, outcome.lower, outcome.upper, outcome.isRight};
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
  FirstPass(selection, estimate(selection, method, n).front(), n, sink, 0)
      .appendOrDecide(decide);
}

SmallVector<Candidates> ir::findCandidates(const Selection &selection,
                                           Method method, ArrayRef<Expr> ns) {
  const SetExpr &all = selection.all;
  Emitter &e = all.getEmitter();
  if (method == Method::Rank && ns.size() == 1)
    return {findCloseCandidates(selection, ns.front(), kMaxDirectEntries)};
  if (method == Method::Rank || method == Method::Histogram) {
    Thresholds range = estimateLower(all, selection.order, e.i32(0));
    return SmallVector<Candidates>(
        ns.size(), {all, e.i32(0), range.low, range.high, e.boolean(true)});
  }

  SmallVector<Thresholds> guesses = estimate(selection, method, ns);
  std::vector<FirstPass> passes;
  for (auto [part, guess, n] : llvm::enumerate(guesses, ns))
    passes.emplace_back(selection, guess, n, /*sink=*/nullptr, part);
  return llvm::map_to_vector(passes,
                             [](FirstPass &pass) { return pass.finish(); });
}
