// A thread lists some keys, and finds by bisection one that enough of them
// reach. They are either draws from all over the set, or the maxima of groups
// that cover it, whose bound is sure.

#include "CpuEstimate.h"

#include "topk/Support/Schedule.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

constexpr int kMostDraws = 8192, kMostGroups = 1024;

namespace {
/// `size` keys, of which `place` must beat the threshold.
struct Keys {
  Array array;
  Expr size, place;
};
} // namespace

static Expr keyOf(Expr score) {
  return score.getEmitter().emit<ir::KeyOp>(score, ir::End::Low);
}

/// A power of two that is at least `wanted`, and within the bounds.
static Expr roundUp(Expr wanted, int least, int most) {
  return wanted.like(1) << bitWidth(min(max(wanted, least), most) - 1);
}

/// Each draw costs about as much as an entry that passes the threshold, and
/// with d draws some 4 * size / d pass it needlessly.
static Keys draw(const Span &span, Expr n, bool wantsThreshold) {
  constexpr int kDrawsForRange = 64;
  Emitter &e = n.getEmitter();
  Team team(e);
  Expr size = span.end - span.begin;
  Expr draws = wantsThreshold ? roundUp(e.i32(2) << (bitWidth(size) / 2),
                                        kDrawsForRange, kMostDraws)
                              : e.i32(kDrawsForRange);
  Array keys = team.allocate(wantsThreshold ? kMostDraws : kDrawsForRange,
                             e.getI32Type());
  Expr taken = select(size != 0, draws, 0);
  team.forEach(0, taken, [&](Expr i) {
    auto [kept, entry] = span.read(span.begin + placeOfDraw(i, draws, size));
    keys.store(i, select(kept, keyOf(entry.score.toFloat32()), 0));
  });

  // The draws among the n best follow a Poisson distribution, at worst. They
  // reach this place in under one row of 5,000.
  constexpr double kDeviations = 3.5, kForTail = 3;
  Expr mean = toFloat(min(n, size)) * toFloat(draws) *
              reciprocal(toFloat(max(size, 1)));
  Expr place = fma(estimateRoot(mean), e.f32(kDeviations), mean);
  return {keys, taken, toInteger(place + e.f32(kForTail))};
}

/// Entry i is in group i % groups, so a vector of entries raises a vector of
/// maxima. With thrice n groups, the n best seldom share one.
static Keys takeMaxima(const Span &span, Expr n) {
  Emitter &e = n.getEmitter();
  Team team(e);
  Expr groups = roundUp(min(n, kMostGroups) * 3, 2 * kSimdLanes, kMostGroups);
  Array maxima = team.allocate(kMostGroups, e.getF32Type()),
        keys = team.allocate(kMostGroups, e.getI32Type());
  team.forEach(0, groups, [&](Expr i) { maxima.store(i, e.f32(-INFINITY)); });
  team.step([&](const Thread &thread) {
    e.loop(span.begin, span.end, groups, [&](Expr first) {
      team.forEachInWarp(thread, 0, min(groups, span.end - first), [&](Expr i) {
        auto [kept, entry] = span.read(first + i);
        Expr score = entry.score.toFloat32(), old = maxima[i];
        maxima.store(i, select(kept & (score > old), score, old));
      });
    });
  });
  team.forEach(0, groups, [&](Expr i) { keys.store(i, keyOf(maxima[i])); });
  return {keys, groups, n + 1};
}

/// A key that `place` of the keys beat, and not many more. If many have the
/// very key at that place, it is a plateau, and is given as it is so that its
/// entries do not beat it. `low` and `high` are the range of the finite keys.
static Expr findThreshold(const Thread &thread, const Keys &keys, Expr low,
                          Expr high) {
  constexpr int kLeastOnPlateau = 8;
  Emitter &e = low.getEmitter();
  auto countFrom = [&](Expr least) {
    Variable count(e.i32(0));
    Team(e).forEachInWarp(thread, 0, keys.size, [&](Expr i) {
      count.set(count.get() + (keys.array[i] >= least).resize(32));
    });
    return count.get();
  };
  Expr enough = keys.place + keys.place / 8 + 1;
  // The state is a key that `place` keys reach, the highest that so many may
  // reach, and the number that reach the first.
  Exprs found = e.loopWhile(
      {low, high, countFrom(low)},
      [&](const Exprs &state) {
        return (state[0] < state[1]) & (state[2] > enough);
      },
      [&](const Exprs &state) -> Exprs {
        Expr middle = state[1] - (state[1] - state[0]) / 2;
        Expr count = countFrom(middle), isReached = count >= keys.place;
        return {select(isReached, middle, state[0]),
                select(isReached, state[1], middle - 1),
                select(isReached, count, state[2])};
      });
  Expr isPlateau = found[2] > enough + kLeastOnPlateau;
  return select(found[2] >= keys.place,
                select(isPlateau, found[0], found[0] - 1), 0);
}

Exprs simt::estimateOnCpu(const Span &span, Expr n, bool wantsThreshold) {
  Emitter &e = n.getEmitter();
  Team team(e);
  bool needsSureBound = team.schedule().getMethod() == ir::Method::Rank ||
                        (!span.window && span.knownSize());
  Keys keys = wantsThreshold && needsSureBound ? takeMaxima(span, n)
                                               : draw(span, n, wantsThreshold);
  return team.compute([&](const Thread &thread) -> Exprs {
    Variable low(e.i32(-1)), high(e.i32(0));
    team.forEachInWarp(thread, 0, keys.size, [&](Expr i) {
      Expr key = keys.array[i];
      low.set(min(low.get(), select(isFinite(key), key, -1)));
      high.set(max(high.get(), select(isFinite(key), key, 0)));
    });
    return {wantsThreshold ? findThreshold(thread, keys, low.get(), high.get())
                           : e.i32(0),
            low.get(), high.get()};
  });
}
