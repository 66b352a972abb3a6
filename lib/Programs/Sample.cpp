// One token from a row of logits, with no sort of the vocabulary.

#include "Descending.h"
#include "Library.h"
#include "Sampler.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

namespace {
/// The labels in the trace.
enum Path { FewTokens = 1, WholeRow, Greedy };
} // namespace

/// `(mass * fraction + addend) >> bits`, where nothing overflows.
static Int scaleMass(Int mass, UInt fraction, int bits, int32_t addend = 0) {
  UInt product = resize(asUInt(mass), 128) * resize(fraction, 128) + addend;
  return asInt(resize(product >> bits, 64));
}

/// A probability as a weight, rounded down.
static Int toWeightBelow(Float p) {
  return toInt(p * kUnitWeight, 0, kUnitWeight);
}

/// Applies top-p and min-p to the tokens that top-k kept, and draws one.
/// Returns its index, or -1 if there is none.
template <typename Key>
static Int draw(const Sampler &s, Logits kept, Key order, Float peak) {
  auto weightOf = [&](Logit e) {
    return toWeight(exp(s.depth(e.score, peak)));
  };
  auto weightIfLikely = [&](Logit e) {
    return int64(select(weightOf(e) >= toWeightBelow(s.minP), weightOf(e), 0));
  };
  Int likely =
      s.options.has("min_p") ? sum(kept.map(weightIfLikely)) : int64(INT64_MAX);
  RunningTotal<Float> running = runningTotal(kept, order, weightOf);

  // p may have been rounded up, and 0.8 of ten equal tokens should be eight.
  UInt p = asUInt(toWeightBelow(floatFromBits(bitsOf(s.topP) - 1)));
  Int share = max(scaleMass(running.total, p, 30, kUnitWeight - 1), 1);
  Bool cuts = s.topP < 1 && !s.greedy;
  Int nucleus =
      select(cuts, running.reach(select(cuts, share, 0)).total, running.total);
  Int point = scaleMass(min(nucleus, likely), s.random, 64);
  return running.reach(select(s.greedy, 0, point) + 1).entry.index;
}

/// A ranking of this many tokens is quick, and holds most requests' top-k.
constexpr int kFew = 128;

static void drawFromFew(const Sampler &s) {
  s.trace.note(FewTokens);
  Ranking<Float> top = ranking(s.all, s.k, kFew, keyOf);
  Logits places = range(kFew).map([&](Entry<Int> e) {
    return select(e.index < top.count, top.scores.at(e.index), -INFINITY);
  });
  Int place = draw(
      s, places.filter([](Logit e) { return e.score > -INFINITY; }),
      [](Logit e) { return asUInt(e.index); }, top.scores.at(0));
  s.tokens.write(0, top.indices.at(place, -1));
}

static void drawFromRow(const Sampler &s, Logits kept) {
  s.trace.note(WholeRow);
  Float peak = peakOf(s.all);
  // Masked tokens lie below this, and any others there have no weight.
  Float floor = max(peak - 23 / s.coldness, -FLT_MAX);
  Logits possible = kept.filter([&](Logit e) { return e.score >= floor; });
  s.tokens.write(0, draw(s, possible, keyOf, peak));
}

static void takeBest(const Sampler &s) {
  s.trace.note(Greedy);
  UInt best = minimum(s.all.map(rankOf));
  UInt firstMasked = rankOf({float32(-INFINITY), int32(0)});
  s.tokens.write(0, select(best < firstMasked, indexOf(best), -1));
}

/// The first k tokens, or at least all unmasked ones if they are no more.
static Logits applyTopK(const Sampler &s) {
  UInt firstMasked = rankOf({float32(-INFINITY), int32(0)});
  UInt worst = choose(
      s.k < count(s.all),
      [&] { return min(rankOf(kth(s.all, s.k, keyOf)), firstMasked); },
      [&] { return firstMasked; });
  // Comparing floats is cheaper than making each token's rank.
  Float lowest = scoreOf(~resize(worst >> kIndexBits, 32));
  Int last = indexOf(worst);
  return s.all.filter([&](Logit e) {
    return e.score > lowest || (e.score == lowest && e.index <= last);
  });
}

void programs::sample(const Options &options) {
  Sampler s{options};
  if (!options.has("top_k"))
    return when(
        s.temperature > 0, [&] { drawFromRow(s, s.all); },
        [&] { takeBest(s); });
  when(
      s.k <= kFew, [&] { drawFromFew(s); },
      [&] { drawFromRow(s, applyTopK(s)); });
}
