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

inline dsl::Float lowestIfNan(dsl::Float x) { return max(x, -INFINITY); }

/// A row's scores. Each is a *term* times a factor that the row shares, and
/// that renormalising cancels.
class Scorer {
public:
  using Float = dsl::Float;

  Scorer(Scoring scoring, dsl::Set<Float> logits);

  /// It is NaN if the logit is.
  Float termOf(Float logit) const;
  /// Replaces a NaN with the term of -inf.
  Float withoutNan(Float term) const;
  Float scoreOf(Float term) const { return term * factor; }

  /// For logits whose terms are near underflow: larger terms in the same
  /// proportions.
  dsl::Set<Float> enlargeTerms(dsl::Set<Float> logits) const;

private:
  Scoring scoring;
  /// A softmax's highest logit.
  Float peak = 0;
  Float factor = 1;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SCORING_H
