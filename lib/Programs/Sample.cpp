// One token from a row of logits, with no sort of the vocabulary.
//
// A small top-k takes one pass, as a selection does, and leaves a short ranking
// to draw from. Otherwise a histogram weighted by probability finds the bins in
// which the nucleus ends and the draw falls, and only those are looked into.

#include "Descending.h"
#include "Library.h"
#include "Sampler.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

namespace {
/// The labels in the trace.
enum Path { FewTokens = 1, WholeRow, NoToken, Greedy };
} // namespace

/// A ranking of this many tokens is quick, and holds most requests' top-k.
constexpr int kFew = 128;
constexpr int kBins = 1024;

static void drawFromFew(const Sampler &s) {
  s.trace.note(FewTokens);
  Ranking<Float> top = ranking(s.all, s.k, kFew, keyOf);
  auto focus = [&](Sums sums, const Masses &) {
    return [&top, sums](Int mass) {
      auto [place, before, inside] = search(sums, mass);
      return Boundary{top.indices.at(place, -1), before, inside};
    };
  };
  auto logitAt = [&](Entry<Int> e) { return top.scores.at(e.index); };
  auto placeOf = [](Logit e) { return e.index; };
  Logits unmasked = range(top.count).map(logitAt).filter(
      [](Logit e) { return e.score > -INFINITY; });
  s.draw(unmasked, top.scores.at(0), kFew, placeOf, focus);
}

static void drawFromRow(const Sampler &s, Logits kept) {
  Float peak = peakOf(kept);
  // The bins reach the depth at which weights round to 0.
  auto binOf = [&](Logit e) {
    Float depth = max(s.depth(e.score, peak), -22);
    return asInt(bitsOf(fma(depth, -47, 0x1p23)) - bitsOf(0x1p23));
  };
  auto focus = [&](Sums sums, const Masses &masses) {
    Int low = search(sums, masses.low).bin,
        high = search(sums, masses.high).bin;
    Logits near = compact(kept.filter([&](Logit e) {
      return binOf(e) == masses.bin ||
             asUInt(binOf(e) - low) <= asUInt(high - low);
    }));
    return [&, sums, near](Int mass) {
      Boundary edge = search(sums, mass);
      auto inBin = [&](Logit e) { return binOf(e) == edge.bin; };
      return searchBin(compact(near.filter(inBin), 2048), edge, mass, rankOf,
                       [&](Logit e) { return s.weight(e, peak); });
    };
  };
  s.trace.note(WholeRow);
  when(
      peak > -INFINITY, [&] { s.draw(kept, peak, kBins, binOf, focus); },
      [&] {
        s.trace.note(NoToken);
        s.tokens.write(0, -1);
      });
}

/// Unmasked tokens rank before this, and masked ones at it or after.
static UInt firstMaskedRank() { return rankOf({float32(-INFINITY), int32(0)}); }

static void takeBest(const Sampler &s) {
  s.trace.note(Greedy);
  UInt best = minimum(s.all.map(rankOf));
  s.tokens.write(0, select(best < firstMaskedRank(), indexOf(best), -1));
}

/// Masks all but the first k tokens.
static Logits applyTopK(const Sampler &s) {
  UInt worst = choose(
      s.k < count(s.all),
      [&] { return min(rankOf(kth(s.all, s.k, keyOf)), firstMaskedRank()); },
      [&] { return firstMaskedRank(); });
  Float lowest = scoreOf(~resize(worst >> kIndexBits, 32));
  Int last = indexOf(worst);
  return s.all.map([&](Logit e) {
    Bool kept = e.score > lowest || (e.score == lowest && e.index <= last);
    return select(kept, e.score, -INFINITY);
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
