// How a router turns an expert's logit into its score. Each function takes
// 32-bit logits.

#ifndef TOPK_LIB_PROGRAMS_SCORING_H
#define TOPK_LIB_PROGRAMS_SCORING_H

#include "topk/DSL/DSL.h"
#include "topk/Support/Options.h"

#include <cmath>

namespace topk::programs {

enum class Scoring { Softmax, Sigmoid, SqrtSoftplus };

Scoring readScoring(const Options &options);

inline dsl::Float lowestIfNan(dsl::Float x) {
  return select(x > -INFINITY, x, -INFINITY);
}

using Activation = std::function<dsl::Float(dsl::Float)>;

/// Gives the score of any of a row's logits.
Activation makeScores(Scoring scoring, dsl::Set<dsl::Float> all);

/// Gives terms in proportion to the scores of the chosen logits. The highest
/// term is never near 0, even where all of the scores themselves underflow.
Activation makeProportional(Scoring scoring, dsl::Set<dsl::Float> chosen);

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SCORING_H
