// The exact top k of a row, nearly always in one pass over it.
//
// Guess a threshold, and keep the entries that beat it. One histogram of those
// leaves a single bin undecided, which is ranked. Where the guess or the bins
// serve badly, radix rounds on the exact ranks take over.

#include "Selection.h"

#include <cfloat>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

constexpr int kDigitBits = 10;
constexpr int kBins = 1 << kDigitBits;
/// A bin that holds no more is ranked directly.
constexpr int kFew = 128;

/// Selects the k best of `set` by narrowing a range of ranks, a digit at a time.
static void refine(const Selection &s, Scores set, Int size, Int k,
                   SelectPath path) {
  auto within = [&](UInt low, UInt bits) {
    UInt width = low.like(1) << bits;
    return set.filter([&](Score e) { return s.rank(e) - low < width; });
  };
  auto [low, bits, need, left] = loop(
      std::tuple(s.rankConstant(0), s.rankConstant(s.rankBits()), k, size),
      [](UInt, UInt, Int, Int left) { return left > kFew; },
      [&](UInt low, UInt bits, Int need, Int) {
        UInt rest = max(bits, kDigitBits) - kDigitBits;
        auto digitOf = [&](Score e) {
          return asInt(resize((s.rank(e) - low) >> rest, 32));
        };
        auto [digit, before, inside] =
            search(scan(histogram(within(low, bits), kBins, digitOf)), need);
        return std::tuple(low + (asUInt(digit) << rest), rest, need - before,
                          inside);
      });
  s.accept(set.filter([&](Score e) { return s.rank(e) < low; }));
  s.finish(s.best(compact(within(low, bits), kFew), need), path);
}

/// A map to bins, best first, that is monotone whatever the guess. It stretches
/// [low, high] over [1, 5] and takes the leading bits of that float, so bins are
/// finest where candidates crowd, and reach well past the best score sampled.
static auto makeBins(const Selection &s, const Estimate &guess) {
  Float stretch = 4 / (guess.high - guess.low);
  Float shift = fma(-guess.low, stretch, 1);
  Bool usable = stretch > 0 && abs(shift) <= FLT_MAX;
  Float scale = select(usable, stretch, 1), offset = select(usable, shift, 1);
  return [=, &s](Score e) {
    constexpr double kTop = 15.99;
    Float x = fma(float32(s.merit(e)), scale, offset);
    x = s.nanIsBest() ? max(min(x, kTop), 1) : min(max(x, 1), kTop);
    return asInt((bitsOf(kTop) >> 15) - (bitsOf(x) >> 15));
  };
}

/// Selects from candidates that include the k best.
static void decide(const Selection &s, Scores candidates,
                   const Estimate &guess) {
  auto binOf = makeBins(s, guess);
  Boundary edge = search(scan(histogram(candidates, kBins, binOf)), s.k);
  s.accept(candidates.filter([&](Score e) { return binOf(e) < edge.bin; }));
  Scores boundary = compact(
      candidates.filter([&](Score e) { return binOf(e) == edge.bin; }), kBins);
  Int need = s.k - edge.before;
  when(
      edge.inside <= kFew,
      [&] { s.finish(s.best(boundary, need), SelectPath::OnePass); },
      [&] { refine(s, boundary, edge.inside, need, SelectPath::Refined); });
}

/// Selects the `need` best of the entries that do not beat `bar`.
static void makeUp(const Selection &s, Float bar, Int size, Int need) {
  auto [all, begin, end] = s.window;
  // A plateau shows itself soon, so the search for one is kept short.
  Int reach = int32(min(int64(s.k) * 16, end - begin));
  Scores near = s.options.ties == Ties::Low ? all.slice(begin, begin + reach)
                                            : all.slice(end - reach, end);
  Scores fill = first(near.filter([&](Score e) { return s.merit(e) == bar; }),
                      need, s.options.ties);
  when(
      count(fill) == need, [&] { s.finish(fill, SelectPath::Plateau); },
      [&] {
        refine(s, all.filter([&](Score e) { return !s.beats(e, bar); }), size,
               need, SelectPath::MissedGuess);
      });
}

void programs::selectRow(const Selection &s) {
  Scores all = s.window.entries;
  auto selectSome = [&] {
    Estimate guess = estimate(all.map([&](Score e) { return s.merit(e); }), s.k);
    // The test is strict, which keeps a plateau of zeros or masks out.
    Scores candidates =
        compact(all.filter([&](Score e) { return s.beats(e, guess.threshold); }));
    Int found = count(candidates);
    when(
        found >= s.k, [&] { decide(s, candidates, guess); },
        [&] {
          s.accept(candidates);
          makeUp(s, guess.threshold, count(all) - found, s.k - found);
        });
  };
  when(count(all) > s.k, selectSome,
       [&] { s.finish(all, SelectPath::ShortRow); });
}
