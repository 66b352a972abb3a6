#include "Survey.h"

#include <cfloat>

using namespace topk;
using namespace topk::programs::sampling;

/// A token at the bar has odds of 2 to this power. The fraction covers every
/// rounding, so that such a token beats any hash.
constexpr float kPowerAtBar = 32.001F;
/// Odds are added as whole numbers, of which those at the bar are this many.
constexpr int kUnitsAtBar = 1 << 23;

/// A logit that about a thousand tokens pass, with their luck if `hasLucky`.
static Float findBar(const Request &request, Race race, const Pool &all,
                     Bool hasLucky) {
  race.hasLuck = hasLucky;
  Float guess = estimate(all.map([&](Token t) { return race.bound(t); }),
                         getHeadSize(request))
                    .threshold;
  // The bar lies higher by more than the fraction in `kPowerAtBar` lets in,
  // which leaves out a plateau at the guess.
  Float above =
      fma(request.temperature, 0.002, fma(abs(guess), 0x1p-22, guess));
  return min(max(above, -FLT_MAX), kOrdinaryLogit);
}

Survey::Survey(const Request &request, const Race &race, const Pool &all)
    : hasLucky(!request.hasTopK || request.k > kMostTopK),
      bar(findBar(request, race, all, hasLucky)), near(all),
      rate(request.coldness * std::numbers::log2e), columns(count(all.logits)) {
  // A token's luck is below -log(u), where u is its hash over 2^32.
  auto isNear = [&](Token t) {
    return oddsOf(t) > select(hasLucky, toFloat(race.hash(t.id)), 0x1p32);
  };
  // The scale is a little high, so that every token of the head reaches the
  // cap. Adding 1 then leaves the units in a float's low bits.
  double scale = std::exp2(-double{kPowerAtBar}) * (1 + 3e-6);
  UInt sumOfBits = sum(all.map([&](Token t) {
    return resize(bitsOf(min(max(oddsOf(t) * scale, 0), 1) + 1), 64);
  }));
  peak = maximum(all.map(withoutNan));
  near = all.filter(isNear).compacted(kMostOnChip);
  cappedOdds = sumOfBits - resize(asUInt(columns), 64) * bitsOf(float32(1));
}

/// The token's weight, in proportion to that of one at the bar.
Float Survey::oddsOf(Token token) const {
  return estimateExp2(fma(token.logit - bar, rate, kPowerAtBar));
}

Survey::Weights Survey::weigh(const Filters &filters) const {
  Pool head = near.filter([&](Token t) { return holds(t.logit); });
  Int ofHead = filters.weigh(head), size = count(head.logits);
  Float perUnit = estimateExp2((bar - peak) * rate) * (1.0 / kUnitsAtBar);
  Float ofOthers =
      toFloat(cappedOdds - resize(asUInt(size), 64) * kUnitsAtBar) * perUnit;
  Float total = fma(toFloat(ofHead), 1.0 / kUnitWeight, ofOthers);
  // The relative errors of `sumExp`, of the weights and of the odds' powers,
  // and what each weight and each of the odds loses as a whole number.
  Float error = total * 1e-5 + ofOthers * 5e-5 +
                toFloat(size) * (1.0 / kUnitWeight) +
                toFloat(columns) * perUnit;
  error = select(abs(peak) <= kOrdinaryLogit, error, NAN);
  // Where these are NaN, they become the limits of any total.
  return {ofHead, max(total - error, 1), min(total + error, 0x1p31)};
}
