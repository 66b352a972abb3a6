// The exact top k of a row, nearly always in one pass over it.
//
// Guess a threshold, and keep the entries that beat it. One histogram of those
// leaves a single bin undecided, which is ranked. Where the guess is far off,
// radix rounds take its place. Short rows skip the guess or, for a
// small k, the histogram.

#include "Bins.h"
#include "Selection.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// Takes the `need` best of the entries that are still undecided.
static void settle(const Selection &s, Scores boundary, Int need) {
  when(
      count(boundary) <= kFew, [&] { s.note(SelectPath::OnePass); },
      [&] { s.note(SelectPath::Refined); });
  s.finish(s.best(boundary, need));
}

/// Selects from candidates that include the k best.
static void decide(const Selection &s, Scores candidates,
                   const Estimate &guess) {
  auto binOf = [&s, bins = makeBins(guess, s.nanIsBest())](Score e) {
    return bins(s.merit(e));
  };
  Boundary edge = search(scan(histogram(candidates, kBins, binOf)), s.k);
  s.accept(candidates.filter([&](Score e) { return binOf(e) < edge.bin; }));
  Scores boundary = compact(
      candidates.filter([&](Score e) { return binOf(e) == edge.bin; }), kBins);
  settle(s, boundary, s.k - edge.before);
}

/// Turns a float's bits into a grade, which is lower for a higher float, and
/// back.
static UInt flip(UInt bits) {
  return bits ^ (asUInt(~(asInt(bits) >> 31)) & INT32_MAX);
}

/// Finds a threshold without a guess, by narrowing a range of grades a digit at
/// a time, until not many more than k entries reach it.
static void refine(const Selection &s) {
  Scores all = s.window.entries;
  // It ties some entries that the key tells apart, but is cheaper.
  auto rough = [&](Score e) {
    Float x = float32(s.merit(e)) + 0;
    return s.nanIsBest() ? min(x, INFINITY) : max(x, -INFINITY);
  };
  auto [low, bits, need, left] = loop(
      std::tuple(resize(0, 32), resize(32, 32), s.k, count(all)),
      [&](UInt, UInt bits, Int need, Int left) {
        return bits > 0 && (s.k - need + left) / 2 > max(s.k, 2 * kBins);
      },
      [&](UInt low, UInt bits, Int need, Int) {
        UInt rest = min(max(bits, kBinBits), 32) - kBinBits;
        // Grades outside the range fall past the bins that hold it.
        auto digitOf = [&](Score e) {
          return asInt((flip(bitsOf(rough(e))) - low) >> rest);
        };
        auto [digit, before, inside] =
            search(scan(histogram(all, kBins, digitOf)), need);
        return std::tuple(low + (asUInt(digit) << rest), rest, need - before,
                          inside);
      });
  s.note(SelectPath::MissedGuess);
  Float bar = floatFromBits(flip(low + ~(~low.like(0) << bits)));
  Scores close =
      compact(all.filter([&](Score e) { return !(rough(e) < bar); }));
  s.finish(s.best(close, s.k));
}

/// The first `need` entries that equal `bar`. A plateau shows itself soon,
/// so the search is kept short.
static Scores takePlateau(const Selection &s, Float bar, Int need) {
  auto [all, begin, end] = s.window;
  Int reach = int32(min(int64(s.k) * 16, end - begin));
  Scores near = s.options.ties == Ties::Low ? all.slice(begin, begin + reach)
                                            : all.slice(end - reach, end);
  return first(near.filter([&](Score e) { return s.equals(e, bar); }), need,
               s.options.ties);
}

static Estimate guessBar(const Selection &s, Int n) {
  return estimate(s.window.entries.map([&](Score e) { return s.merit(e); }), n);
}

static void selectByGuess(const Selection &s) {
  Scores all = s.window.entries;
  Estimate guess = guessBar(s, s.k);
  // The test is strict, which keeps a plateau of zeros or masks out.
  Scores candidates =
      compact(all.filter([&](Score e) { return s.beats(e, guess.threshold); }));
  Int found = count(candidates);
  auto recover = [&] {
    Scores fill = takePlateau(s, guess.threshold, s.k - found);
    auto fillUp = [&] {
      s.note(SelectPath::Plateau);
      s.accept(candidates);
      s.finish(fill);
    };
    when(count(fill) == s.k - found, fillUp, [&] { refine(s); });
  };
  Bool tooMany = (found >> 3) > s.k && found > (count(all) >> 1);
  when(
      found >= s.k && !tooMany, [&] { decide(s, candidates, guess); }, recover);
}

static void selectByRank(const Selection &s) {
  Scores all = s.window.entries;
  // The entry at the threshold is the k-th.
  Estimate guess = guessBar(s, s.k - 1);
  Scores candidates = compact(
      all.filter([&](Score e) { return s.reaches(e, guess.threshold); }), kFew);
  when(
      count(candidates) >= s.k, [&] { settle(s, candidates, s.k); },
      [&] {
        s.note(SelectPath::MissedGuess);
        s.finish(s.best(all, s.k));
      });
}

void programs::selectRow(const Selection &s) {
  Scores all = s.window.entries;
  auto selectSome = [&] {
    switch (s.options.method) {
    case SelectMethod::Guess:
      return selectByGuess(s);
    case SelectMethod::Histogram:
      return decide(s, all, guessBar(s, s.k));
    case SelectMethod::Rank:
      return selectByRank(s);
    }
  };
  when(count(all) > s.k, selectSome, [&] {
    s.note(SelectPath::ShortRow);
    s.finish(all);
  });
}
