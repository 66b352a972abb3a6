// One row of sampling: its arguments, and the values that follow from them.

#ifndef TOPK_LIB_PROGRAMS_SAMPLER_H
#define TOPK_LIB_PROGRAMS_SAMPLER_H

#include "Arguments.h"

#include <cfloat>

namespace topk::programs {

using Logits = dsl::Set<dsl::Float>;
using Logit = dsl::Entry<dsl::Float>;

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
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SAMPLER_H
