// Guesses a threshold from one vector of the row for each thread.
//
// There are two guesses, each rarely too high, and the higher one wins. One
// ranks the vectors' maxima, and is the tighter when scores are independent.
// The other ranks single elements, and is the tighter when neighbours are alike.

#include "Probes.h"
#include "SampleRanks.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// Steps of 2^32 over the golden ratio spread evenly, and fit no period.
constexpr int64_t kGoldenStep = 0x9E3779B9;

/// The ranks are tabulated by size / n, read as a float: its exponent and the
/// first two bits of its fraction.
constexpr int kFractionBits = 2;
constexpr int kRatios = 20 << kFractionBits;

/// The keys of the infinities. NaN's is 0, which is how it is ignored.
constexpr int64_t kKeyOfMinusInfinity = 0x00800000;
constexpr int64_t kKeyOfInfinity = 0xFF800000;

namespace {
struct Ranks {
  Expr inWarp, amongWarps;
};
} // namespace

static Expr getRatioIndex(Emitter &e, Expr size, Expr n) {
  auto toFloat = [&](Expr x) {
    return e.emit<arith::SIToFPOp>(e.getF32Type(), Value(x));
  };
  Expr ratio = e.emit<arith::DivFOp>(Value(toFloat(size)),
                                     Value(toFloat(signedMax(n, 1))));
  Expr aboveOne = signedMax(ratio.bits() - ratio.like(1).bits(), 0);
  return min(aboveOne >> (23 - kFractionBits), kRatios - 1);
}

static Ranks lookUpRanks(Expr ratioIndex, int warps, int elements) {
  SmallVector<int32_t> table;
  for (int i = 0; i < kRatios; ++i) {
    double fraction = std::ldexp(i % (1 << kFractionBits), -kFractionBits);
    double ratio = std::ldexp(1 + fraction, i >> kFractionBits);
    SampleRanks ranks = chooseSampleRanks(1 / ratio, warps, elements);
    table.push_back(ranks.inWarp << 8 | ranks.amongWarps);
  }
  Expr packed = ratioIndex.getEmitter().emit<LookupOp>(ratioIndex, table);
  return {packed >> 8, packed & 0xFF};
}

/// The warp's `n`-th highest key, or 0 if `n` is 0.
static Expr nthHighest(Expr key, Expr n) {
  Emitter &e = key.getEmitter();
  return e.loopWhile(
      {e.i32(0), key, e.i32(0)},
      [&](const Exprs &state) { return state[2] < n; },
      [&](const Exprs &state) -> Exprs {
        Expr rest = state[1], taken = state[2];
        Expr highest = warp::reduce(Combiner::UMax, rest);
        return {highest, select(rest != highest, rest, 0),
                taken + popCount(warp::ballot(rest == highest))};
      })[0];
}

static Expr isFinite(Expr key) {
  return (key > kKeyOfMinusInfinity) & (key < kKeyOfInfinity);
}

Exprs simt::lowerEstimate(Emitter &e, ir::EstimateOp op) {
  Team team(e);
  Span span(e, op.getSource());
  Vectors vectors(span.window.getMatrix(), e(span.window.getRow()), span.begin,
                  span.end);
  Expr any = vectors.count() != 0;
  auto sampledBy = [&](const Thread &thread) {
    Expr fraction = (thread.id * kGoldenStep).resize(64);
    return ((fraction * vectors.count().resize(64)) >> 32).resize(32);
  };

  // The load has a step of its own, so that other loads can follow it at once.
  Exprs words = team.compute([&](const Thread &thread) {
    return e.choose(
        any, [&] { return vectors.load(sampledBy(thread)); },
        [&] { return vectors.blank(); });
  });

  Expr ratioIndex = getRatioIndex(e, span.end - span.begin, e(op.getN()));
  SmallVector<Ranks, 2> ranks{lookUpRanks(ratioIndex, team.warps(), 1)};
  if (vectors.width() > 1)
    ranks.push_back(lookUpRanks(ratioIndex, team.warps(), vectors.width()));

  auto oneForEachWarp = [&] {
    return Array::allocate(e, team.warps(), e.getI32Type());
  };
  SmallVector<Array, 2> picks;
  for (size_t i = 0; i < ranks.size(); ++i)
    picks.push_back(oneForEachWarp());
  Array lows = oneForEachWarp(), highs = oneForEachWarp();

  Exprs ownPicks = team.compute([&](const Thread &thread) {
    Expr nan = e.i32(-1).bitcast(e.getF32Type());
    Expr column = vectors.firstColumn(sampledBy(thread));
    auto scoreOf = [&](int i) {
      Viewed viewed = span.view(vectors.element(words, i), column + i);
      return select(viewed.kept, viewed.entry.score.toFloat32(), nan);
    };
    Expr first = scoreOf(0), best = first;
    for (int i = 1; i < vectors.width(); ++i)
      best = e.emit<arith::MaxNumFOp>(Value(best), Value(scoreOf(i)));

    Exprs keys, own;
    for (Expr score : {first, best})
      keys.push_back(select(any, e.emit<ir::KeyOp>(score, ir::End::Low), 0));
    for (auto [key, rank] : llvm::zip(keys, ranks))
      own.push_back(nthHighest(key, rank.inWarp));
    Expr lowest = select(isFinite(keys[0]), keys[0], keys[1]);
    Expr low =
        warp::reduce(Combiner::UMin, select(isFinite(lowest), lowest, -1));
    Expr high =
        warp::reduce(Combiner::UMax, select(isFinite(keys[1]), keys[1], 0));

    e.when(thread.lane() == 0, [&] {
      for (auto [array, pick] : llvm::zip(picks, own))
        array.store(thread.warp(), pick);
      lows.store(thread.warp(), low);
      highs.store(thread.warp(), high);
    });
    return own;
  });

  // A pick is safe if enough picks are at least as high.
  Array safePicks = oneForEachWarp();
  team.step([&](const Thread &thread) {
    Expr safe = e.i32(kKeyOfMinusInfinity);
    for (auto [array, pick, rank] : llvm::zip(picks, ownPicks, ranks)) {
      Expr asHigh = warp::ballot(team.perWarp(thread, array, 0) >= pick);
      safe = max(safe, select(popCount(asHigh) >= rank.amongWarps, pick, 0));
    }
    e.when(thread.lane() == 0, [&] { safePicks.store(thread.warp(), safe); });
  });

  return team.compute([&](const Thread &thread) {
    auto overWarps = [&](Combiner combiner, const Array &array) {
      return warp::reduce(combiner, array[thread.lane() & (team.warps() - 1)]);
    };
    Expr threshold = overWarps(Combiner::UMax, safePicks);
    Exprs results{threshold, max(overWarps(Combiner::UMin, lows), threshold),
                  overWarps(Combiner::UMax, highs)};
    for (Expr &result : results)
      result = e.emit<ir::FromKeyOp>(e.getF32Type(), result);
    return results;
  });
}
