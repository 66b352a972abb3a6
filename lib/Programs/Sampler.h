// One row of sampling: its arguments, and what the filters mean. Sample.cpp
// finds the tokens that they concern.

#ifndef TOPK_LIB_PROGRAMS_SAMPLER_H
#define TOPK_LIB_PROGRAMS_SAMPLER_H

#include "Arguments.h"
#include "Weights.h"

#include <cfloat>

namespace topk::programs {

using Logits = dsl::Set<dsl::Float>;
using Logit = dsl::Entry<dsl::Float>;

/// The masses that a draw will look for: one in `bin`, unless that is -1, and
/// one in [low, high].
struct Masses {
  dsl::Int bin, low, high;
};

/// Declares the parameters that decide a draw, and gives the row's 64 random
/// bits. Rows that share a seed get a stream each.
inline dsl::UInt drawBits(const Options &options) {
  using namespace dsl;
  if (!options.has("offsets"))
    options.refuse("offsets",
                   "is required, or every step would draw the same random "
                   "number; write offsets=scalar and pass the number of the "
                   "step, or offsets=i64 and pass each row's position");
  UInt seed = bitsParameter(options, "seeds");
  UInt offset = bitsParameter(options, "offsets");
  if (!options.has("seeds") || options.is("seeds", "scalar"))
    return philox(seed, offset, asUInt(row()));
  if (!options.flag("shared_seeds"))
    return philox(seed, offset);
  Int given = argument<Int>("rows_per_seed", ElementType::I32);
  Int sharing = select(given > 0, given, INT32_MAX);
  return philox(seed, offset, asUInt(row()) % asUInt(sharing));
}

struct Sampler {
  using Float = dsl::Float;
  using Int = dsl::Int;

  const Options &options;
  dsl::Matrix<Float> logits{"logits", options.floatType("logits"),
                            scoresLayout(options)};
  Float temperature = realParameter(options, "temperature", 1);
  Int topK = integerParameter(options, "top_k");
  Float topP = realParameter(options, "top_p", 1);
  Float minP = realParameter(options, "min_p", 0);
  dsl::UInt random = drawBits(options);
  dsl::Matrix<Int> tokens{
      "tokens", options.indexType("tokens"), {.columns = 1}};
  OptionalTrace trace{options};

  Logits all = logits.load(dsl::row()).entries.map([](Logit e) {
    return float32(e.score);
  });
  dsl::Bool greedy = !(temperature > 0);
  /// INT32_MAX if top-k is off.
  Int k = select(greedy, 1,
                 int32(min(select(topK > 0, topK, INT32_MAX), INT32_MAX)));
  Float coldness = max(1 / temperature, FLT_MIN);

  /// The logarithm of a token's probability over the likeliest one's.
  Float depth(Float logit, Float peak) const {
    return select(logit == peak, 0, (logit - peak) * coldness);
  }

  Int weight(Logit token, Float peak) const {
    return toWeight(exp(depth(token.score, peak)), 0.5);
  }

  /// Applies top-p and min-p to what top-k kept, and draws. `binOf` keeps the
  /// tokens in order. `focus` takes the bins' sums and the Masses, and gives a
  /// function from such a mass to the token at which the total reaches it.
  template <typename Bin, typename Focus>
  void draw(Logits kept, Float peak, int bins, Bin binOf, Focus focus) const {
    auto weightOf = [&](Logit e) { return weight(e, peak); };
    auto ifLikely = [&](Logit e) {
      return select(weightOf(e) >= toWeight(minP), weightOf(e), 0);
    };
    dsl::Histogram weights = histogram(kept, bins, binOf, weightOf);
    Int likely =
        options.has("min_p") ? sum(kept.map(ifLikely)) : dsl::int64(INT64_MAX);
    auto pointIn = [&](Int mass) {
      return select(greedy, 0, scaleMass(min(mass, likely), random, 64)) + 1;
    };
    dsl::Sums sums = scan(weights);
    Int total = search(sums, INT64_MAX).before;
    dsl::Bool cuts = topP < 1 && !greedy;
    // p may have been rounded up, and 0.8 of ten equal tokens should be eight.
    dsl::UInt fraction = asUInt(toWeight(floatFromBits(bitsOf(topP) - 1)));
    Int share =
        max(scaleMass(total, fraction, kWeightBits, kUnitWeight - 1), 1);

    // The nucleus passes its share by less than one token's weight.
    dsl::Boundary edge = search(sums, share);
    Int most = min(edge.before + edge.inside, share + kUnitWeight);
    auto find = focus(sums, Masses{select(cuts, edge.bin, -1),
                                   pointIn(select(cuts, share, total)),
                                   pointIn(select(cuts, most, total))});
    auto nucleus = [&] {
      dsl::Boundary last = find(share);
      return last.before + last.inside;
    };
    Int mass = dsl::choose(cuts, nucleus, [&] { return total; });
    tokens.write(0, find(pointIn(mass)).bin);
  }
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SAMPLER_H
