#include "Scoring.h"

#include "Descending.h"

#include <cfloat>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

Scoring programs::readScoring(const Options &options) {
  bool isSigmoid = options.flag("sigmoid");
  if (!options.flag("sqrt_softplus"))
    return isSigmoid ? Scoring::Sigmoid : Scoring::Softmax;
  if (isSigmoid)
    options.refuse("sqrt_softplus", "cannot be given with sigmoid");
  return Scoring::SqrtSoftplus;
}

/// `x - peak`, but 0 if both are the same infinity.
static Float below(Float x, Float peak) {
  return select(x == peak, 0, x - peak);
}

/// It is finite at +inf, so that such experts can share a token.
static Float sqrtSoftplus(Float x) {
  return sqrt(clamp(x, 0, FLT_MAX) + log1p(exp(-abs(x))));
}

static Set<Float> lowerNans(Set<Float> logits) {
  return logits.map([](Entry<Float> e) { return lowestIfNan(e.score); });
}

Scorer::Scorer(Scoring scoring, Set<Float> logits) : scoring(scoring) {
  if (scoring != Scoring::Softmax)
    return;
  peak = peakOf(lowerNans(logits));
  UInt total = sum(lowerNans(logits).map([&](Entry<Float> e) {
    return resize(asUInt(toWeight(termOf(e.score))), 64);
  }));
  factor = kUnitWeight / toFloat(total);
}

Float Scorer::termOf(Float logit) const {
  if (scoring == Scoring::Softmax)
    return exp(below(logit, peak));
  return scoring == Scoring::Sigmoid ? sigmoid(logit) : sqrtSoftplus(logit);
}

Float Scorer::withoutNan(Float term) const {
  if (scoring != Scoring::Softmax)
    return max(term, 0);
  // Where no logit is higher, those of -inf share everything.
  return max(term, select(peak == -INFINITY, float32(1), 0));
}

Set<Float> Scorer::enlargeTerms(Set<Float> logits) const {
  // Below this, a float32 sigmoid or softplus equals e^x, so a shift scales all
  // terms alike.
  constexpr double kTail = -17;
  Float highest = peakOf(lowerNans(logits));
  return lowerNans(logits).map([&](Entry<Float> e) {
    Float gap = below(e.score, highest);
    return scoring == Scoring::Softmax ? exp(gap) : termOf(gap + kTail);
  });
}
