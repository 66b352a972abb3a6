#include "Survey.h"

#include <cfloat>

using namespace topk;
using namespace topk::programs::sampling;

/// A token at the bar has odds of 2 to this power. The fraction covers every
/// rounding, so that such a token beats any hash.
constexpr float kPowerAtBar = 32.001F;
/// Odds are added as whole numbers of these.
constexpr double kOddsUnit = 0x1p9;
/// A difference from a logit of up to this magnitude cannot overflow.
constexpr double kOrdinaryLogit = 0x1p100;

/// A top-k needs a head of its size, which lucky tokens would crowd out.
static Float findBar(const Request &request, Race race, const Pool &all,
                     Bool hasLucky) {
  race.hasLuck = hasLucky;
  Float guess = estimate(all.map([&](Token t) { return race.bound(t); }),
                         max(select(hasLucky, 0, request.k), kLikelyKept))
                    .threshold;
  // The bar lies a little higher, which leaves out a plateau at the guess.
  Float above =
      fma(request.temperature, 0.002, fma(abs(guess), 0x1p-22, guess));
  return min(max(above, -FLT_MAX), kOrdinaryLogit);
}

Survey::Survey(const Request &request, const Race &race, const Pool &all)
    : hasLucky(!request.hasTopK || request.k > kMostTopK),
      bar(findBar(request, race, all, hasLucky)), near(all),
      rate(request.coldness * std::numbers::log2e), columns(count(all.logits)) {
  Pool numbers =
      all.with(all.map([](Token t) { return max(t.logit, -INFINITY); }));
  // A token's luck is below -log(u), where u is its hash over 2^32.
  auto isNear = [&](Token t) {
    return oddsOf(t) > select(hasLucky, toFloat(race.hash(t.id)), 0x1p32);
  };
  // Adding 2^23 leaves the nearest whole number in a float's low bits.
  Float rounder = float32(0x1p23);
  UInt sumOfBits = sum(numbers.map([&](Token t) {
    Float rounded = fma(oddsOf(t), 1 / kOddsUnit, rounder);
    return resize(bitsOf(select(isNear(t), rounder, rounded)), 64);
  }));
  peak = maximum(numbers.logits);
  near = numbers.filter(isNear).compacted(kMostOnChip);
  others = toFloat(sumOfBits - resize(asUInt(columns), 64) * bitsOf(rounder)) *
           kOddsUnit;
}

/// The token's weight, in proportion to that of one at the bar.
Float Survey::oddsOf(Token token) const {
  return estimateExp2(fma(token.logit - bar, rate, kPowerAtBar));
}

std::pair<Float, Float> Survey::boundTotal(const Filters &filters) const {
  Float perOdds = estimateExp2(fma(bar - peak, rate, -kPowerAtBar));
  Float ofOthers = others * perOdds;
  Float total = fma(toFloat(filters.weigh(near)), 1.0 / kUnitWeight, ofOthers);
  // The relative errors of `sumExp`, of the weights and of the odds' powers,
  // and what each weight and each of the odds loses as a whole number.
  Float error = total * 1e-5 + ofOthers * 5e-5 +
                toFloat(count(near.logits)) * (1.0 / kUnitWeight) +
                toFloat(columns) * kOddsUnit * perOdds;
  error = select(abs(peak) <= kOrdinaryLogit, error, NAN);
  // Where these are NaN, they become the limits of any total.
  return {max(total - error, 1), min(total + error, 0x1p31)};
}
