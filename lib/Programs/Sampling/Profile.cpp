#include "Profile.h"

#include "Survey.h"

using namespace topk;
using namespace topk::programs::sampling;

constexpr int kEdgeBits = 16;

/// Adding 2^23 leaves the nearest whole number in a float's low bits.
static Int roundProduct(Float a, Float b) {
  Float rounder = float32(0x1p23);
  return asInt(bitsOf(fma(a, b, rounder)) - bitsOf(rounder));
}

Profile::Profile(const Filters &filters, Float bar, Token first)
    : filters(filters), bar(bar), first(first),
      rate(filters.request.coldness * std::numbers::log2e),
      top(min(bar, filters.peak)),
      binsPerPower((kBins - 1) *
                   reciprocal(min(powerOf(first.logit), -0x1p-10))) {}

/// With an ordinary peak, it is finite from `first` up to the peak, or `first`
/// would not have arrived before the best token.
Float Profile::powerOf(Float logit) const { return (logit - top) * rate; }

Int Profile::binOf(Token token) const {
  return roundProduct(powerOf(token.logit), binsPerPower);
}

Edge Profile::findEdge(const Pool &all, Float least, Float most) const {
  // What a token at the top weighs here, and what the peak would. No weight may
  // pass 2^23, nor their sum `kMostSum`, though each is rounded by up to a
  // half.
  constexpr int32_t kMostSum = 0x7F000000;
  Float size = toFloat(count(all.logits)),
        room = fma(size, -0.5, kMostSum * 0.99);
  Float peakOverTop = estimateExp2(powerOf(filters.peak));
  Float ofPeak = min(room * reciprocal(filters.total), 0x1p22 * peakOverTop),
        ofTop = ofPeak * reciprocal(peakOverTop);
  // Many tokens may have a bin, and a filter would be slow with so many.
  Sums sums = scan(histogram(
      all.logits, kBins,
      [&](Logit e) {
        Token token = all.tokenOf(e);
        return select(token.logit < bar && filters.precedes(token, first),
                      binOf(token), -1);
      },
      [&](Logit e) {
        return roundProduct(estimateExp2(powerOf(e.score)), ofTop);
      }));
  // Each token's weight is rounded here, and in another way for the target.
  constexpr double kRelativeError = 2e-5;
  Float scale = ofPeak * (1.0 / kUnitWeight), margin = size * (1 + scale) * 0.5;
  auto findBin = [&](Float target, double side) {
    Float own = target * scale;
    Float moved = own + side * fma(abs(own), kRelativeError, margin + 1);
    return search(sums, toInt(moved, 0, kMostSum)).bin;
  };
  // A depth that overflows gives a weight of 0, which the histogram knows
  // nothing of. All bins are then in doubt.
  return select(abs(filters.peak) <= kOrdinaryLogit,
                findBin(least, -1) | findBin(most, 1) << kEdgeBits,
                kBins << kEdgeBits);
}

/// All of the histogram precedes `first`, so that token needs no bin.
Verdict Profile::judge(Token token, Edge edge) const {
  Int bin = select(token.id == first.id, kBins, binOf(token));
  return {min(bin, kBins - 1) < (edge & (1 << kEdgeBits) - 1),
          bin > edge >> kEdgeBits};
}
