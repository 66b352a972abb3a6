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

struct Sampler {
  using Float = dsl::Float;
  using Int = dsl::Int;

  const Options &options;
  dsl::Matrix<Float> logits{"logits", options.floatType("logits"),
                            scoresLayout(options)};
  Float temperature = rowParameter<Float>(options, "temperature", 1);
  Int topK = rowParameter<Int>(options, "top_k", 0);
  Float topP = rowParameter<Float>(options, "top_p", 1);
  Float minP = rowParameter<Float>(options, "min_p", 0);
  Int seed = rowParameter<Int>(options, "seeds", 0);
  Int offset = rowParameter<Int>(options, "offsets", 0);
  dsl::Matrix<Int> tokens{"tokens", ElementType::I32, {.columns = 1}};
  OptionalTrace trace{options};

  Logits all = logits.load(dsl::row()).entries.map([](Logit e) {
    return float32(e.score);
  });
  dsl::Bool greedy = !(temperature > 0);
  /// INT32_MAX if top-k is off.
  Int k = select(greedy, 1,
                 int32(min(select(topK > 0, topK, INT32_MAX), INT32_MAX)));
  Float coldness = max(1 / temperature, FLT_MIN);
  dsl::UInt random = philox(asUInt(seed), asUInt(offset));

  /// The logarithm of a token's probability over the likeliest one's.
  Float depth(Float logit, Float peak) const {
    return select(logit == peak, 0, (logit - peak) * coldness);
  }

  /// Applies top-p and min-p to what top-k kept, and draws. `binOf` keeps the
  /// tokens in order, and `find` takes the bins' sums and a mass to the token
  /// at which the running total reaches it.
  template <typename Bin, typename Find>
  void draw(Logits kept, Float peak, int bins, Bin binOf, Find find) const {
    auto weightOf = [&](Logit e) {
      return toWeight(exp(depth(e.score, peak)), 0.5);
    };
    dsl::Histogram masses = histogram(kept, bins, binOf, weightOf);
    Int least = toWeight(minP);
    Int likely = !options.has("min_p")
                     ? dsl::int64(INT64_MAX)
                     : sum(kept.map([&](Logit e) {
                         return select(weightOf(e) >= least, weightOf(e), 0);
                       }));
    dsl::Sums sums = scan(masses);
    Int total = search(sums, INT64_MAX).before;
    Int mass = dsl::choose(
        topP < 1 && !greedy,
        [&] {
          Int share = scaleMass(total, asUInt(toWeight(topP)), kWeightBits,
                                kUnitWeight - 1);
          dsl::Boundary last = find(sums, max(share, 1), weightOf);
          return last.before + last.inside;
        },
        [&] { return total; });
    mass = select(greedy, 1, min(mass, likely));
    tokens.write(0, find(sums, scaleMass(mass, random, 64) + 1, weightOf).bin);
  }
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SAMPLER_H
