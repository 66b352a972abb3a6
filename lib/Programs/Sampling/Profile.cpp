#include "Profile.h"

using namespace topk;
using namespace topk::programs::sampling;

/// All the tokens below this depth are too light to hold the nucleus's end.
static Float findDeepest(const Filters &filters, Float size) {
  Float lightest =
      log((1 - filters.request.topP) * filters.total * reciprocal(size));
  return select(filters.countsAll, max(lightest, -22), -22);
}

Profile::Profile(const Filters &filters, Float bar, Int columns)
    : filters(filters), bar(bar), size(toFloat(columns)),
      start(min(filters.request.depth(bar, filters.peak), 0)),
      binsPerDepth((kBins - 1) *
                   reciprocal(min(findDeepest(filters, size) - start, -0.5))) {}

/// A row whose peak is infinite has no use for a profile.
Float Profile::depthOf(Token token) const {
  return (token.logit - filters.peak) * filters.request.coldness;
}

/// Adding 2^23 leaves the nearest bin in a float's low bits. Any other result
/// is past the last bin.
UInt Profile::placeOf(Token token) const {
  Float rounder = float32(0x1p23);
  return bitsOf(fma(depthOf(token) - start, binsPerDepth, rounder)) -
         bitsOf(rounder);
}

Edge Profile::findEdge(const Pool &all, const TokenTest &isCounted, Int least,
                       Int most) const {
  // The weight of the best token here.
  Float unit = 0x1.FCp30 * reciprocal(filters.total);
  // Many tokens have a bin, and a filter would be slow with so many.
  Sums sums = scan(histogram(
      all.logits, kBins,
      [&](Logit e) {
        Token token = all.tokenOf(e);
        return select(token.logit < bar && isCounted(token),
                      asInt(placeOf(token)), -1);
      },
      [&](Logit e) {
        Float power = depthOf(all.tokenOf(e)) * std::numbers::log2e;
        return toInt(estimateExp2(power) * unit, 0, 0x7F000000);
      }));
  // Each token's weight is rounded here, and in another way for the target.
  constexpr double kRelativeError = 2e-5;
  Float scale = unit * (1.0 / kUnitWeight), margin = size * (1 + scale / 2);
  auto findBin = [&](Int target, double side) {
    Float own = toFloat(target) * scale;
    Float moved = own + side * fma(abs(own), kRelativeError, margin);
    return search(sums, toInt(moved, 0, 0x7F800000)).bin;
  };
  return {findBin(least, -1) | findBin(most, 1) << 16};
}
