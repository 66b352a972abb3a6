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

SetExpr Selection::compactForRefill(const SetExpr &set, int expect) const {
  SetExpr compacted = set.compact(expect);
  Value(compacted).getDefiningOp()->setDiscardableAttr(
      "topk.owner", set.getEmitter().getDenseI32ArrayAttr({number, buffers++}));
  return compacted;
}

/// The first n entries of the pool, from the end that wins ties, beat every
/// later entry whose key is no better than their worst. Where a plateau has
/// made the pool large, that leaves little more than those n.
SetExpr Selection::dropLateTies(const SetExpr &pool, const SetExpr &first,
                                Expr isFew, Expr n) const {
  Emitter &e = n.getEmitter();
  SetExpr wanted = pool, extra = pool;
  if (getBaseSet(all).getDefiningOp<LoadOp>() && order.getKeyWidth() <= 64) {
    auto keyOf = [&](Entry entry) { return order.key(entry); };
    Expr noKey = e.constant(e.getIntegerType(order.getKeyWidth()), 0);
    Exprs early = e.choose(
        isFew, [&]() -> Exprs { return {e.i32(0), e.i32(0), noKey}; },
        [&]() -> Exprs {
          auto range = LocateOp::create(e, pool, n, order.getTies());
          Expr begin = e(range.getBegin()), end = e(range.getEnd());
          return {begin, end,
                  pool.slice(begin, end).map(keyOf).reduce(Combiner::UMax)};
        });
    auto mayWin = [&](Entry entry) {
      return (entry.index - early[0] < early[1] - early[0]) |
             (keyOf(entry) < early[2]);
    };
    extra = pool.filter(mayWin);
    wanted = pool.filter([&](Entry entry) { return isFew | mayWin(entry); });
  }
  return {e,
          RefillOp::create(e, wanted, first, isFew, e.boolean(false), extra)};
}

Candidates ir::findCloseCandidates(const Selection &selection, Expr n,
                                   int expect) {
  Emitter &e = n.getEmitter();
  // The n-th best entry may be the one at the threshold itself.
  Thresholds guess = estimateLower(selection.all, selection.order, n - 1);
  auto keepClose = [&](Expr isFiltered) {
    return selection.all.filter([&](Entry entry) {
      return ~isFiltered | selection.order.reaches(entry, guess.lower);
    });
  };
  SetExpr close =
      selection.compactForRefill(keepClose(e.boolean(true)), expect);
  Expr count = close.count(), enough = count >= n,
       isFew = count <= kMaxDirectEntries;
  e.when(
      enough,
      [&] {
        e.when(isFew, nullptr, [&] { selection.note(SelectPath::Refined); });
      },
      [&] { selection.note(SelectPath::MissedGuess); });
  return {selection.dropLateTies(keepClose(enough), close, enough & isFew, n),
          e.i32(0), guess.lower, guess.high, enough};
}

namespace {
/// Keeps the entries between estimated thresholds, and mends the result where
/// the estimate was wrong.
class FirstPass {
public:
  /// Emits the pass over the row, and uses none of its results, so that the
  /// passes for several n become one sweep.
  FirstPass(const Selection &selection, const Thresholds &guess, Expr n,
            Value sink)
      : e(n.getEmitter()), selection(selection), all(selection.all),
        order(selection.order), guess(guess), n(n), sink(sink),
        isBracket(Value(guess.upper)),
        keepsAll(isDense(all) ? e.boolean(false)
                              : guess.lower == e.f32(-INFINITY)),
        first(selection.compactForRefill(
            all.filter([&](Entry entry) { return isBetween(entry); }))),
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
  SetExpr ties =
      all.filter([&](Entry entry) { return order.tiesAt(entry, guess.lower); });
  // The search reads the row in order, which is slow. A plateau that is worth
  // it shows itself within this many columns for each entry wanted.
  constexpr int kReach = 16;
  bool fromLow = order.getTies() == End::Low;
  auto [begin, end] = all.bounds();
  Expr size = end - begin, wanted = select(isUpperSafe, missing, 0);
  Expr reach = min(n.resize(64) * kReach, size.resize(64)).resize(32);
  auto depthOf = [&](Entry entry) {
    return fromLow ? entry.index - begin : end - 1 - entry.index;
  };

  auto search = [&](Expr skipped) {
    Expr from = fromLow ? begin + skipped : end - skipped - reach;
    return e.wrap(LocateOp::create(e, ties.slice(from, from + reach), wanted,
                                   order.getTies())
                      .getResults());
  };
  Exprs near = search(e.i32(0));
  // A plateau that was the best of the sample is worth a read to find its
  // start.
  Exprs found = e.choose(
      (near[2] == wanted) | (guess.lower < guess.high), [&] { return near; },
      [&] {
        return search(
            min(ties.map(depthOf).reduce(Combiner::UMin), size - reach));
      });
  return e.choose((missing != 0) & (found[2] == missing),
                  [&] {
                    selection.note(SelectPath::Plateau);
                    return withTies(found[0], found[1]);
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
  FirstPass(selection, estimate(selection, method, n).front(), n, sink)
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
    return SmallVector<Candidates>(ns.size(),
                                   {all, e.i32(0), range.low, range.high,
                                    e.boolean(true), /*isWholeRow=*/true});
  }

  SmallVector<Thresholds> guesses = estimate(selection, method, ns);
  std::vector<FirstPass> passes;
  for (auto [guess, n] : llvm::zip(guesses, ns))
    passes.emplace_back(selection, guess, n, /*sink=*/nullptr);
  return llvm::map_to_vector(passes,
                             [](FirstPass &pass) { return pass.finish(); });
}
