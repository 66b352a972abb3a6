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

static Float logistic(Float x) { return 1 / (1 + exp(-x)); }

/// It is finite at +inf, so that such experts can share a token.
static Float sqrtSoftplus(Float x) {
  return sqrt(clamp(x, 0, FLT_MAX) + log1p(exp(-abs(x))));
}

static Activation makeSoftmax(Set<Float> all) {
  Set<Float> numbers =
      all.map([](Entry<Float> e) { return lowestIfNan(e.score); });
  Float peak = peakOf(numbers);
  auto weightOf = [&](Entry<Float> e) {
    return resize(asUInt(toWeight(exp(below(e.score, peak)))), 64);
  };
  Float total = toFloat(sum(numbers.map(weightOf))) * (1.0 / kUnitWeight);
  return [=](Float x) { return exp(below(x, peak)) / total; };
}

Activation programs::makeScores(Scoring scoring, Set<Float> all) {
  if (scoring == Scoring::Softmax)
    return makeSoftmax(all);
  return scoring == Scoring::Sigmoid ? logistic : sqrtSoftplus;
}

Activation programs::makeProportional(Scoring scoring, Set<Float> chosen) {
  Float peak = peakOf(chosen);
  if (scoring == Scoring::Softmax)
    return [=](Float x) { return exp(below(x, peak)); };
  // Below this, a float32 sigmoid or softplus equals e^x, so a shift scales all
  // terms alike.
  constexpr double kTail = -17;
  return [=, activate = makeScores(scoring, chosen)](Float x) {
    return activate(select(peak < kTail, below(x, peak) + kTail, x));
  };
}
