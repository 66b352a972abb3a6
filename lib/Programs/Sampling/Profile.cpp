#include "Profile.h"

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
      start(min(powerOf(bar), 0)),
      binsPerPower((kBins - 1) *
                   reciprocal(min(powerOf(first.logit) - start, -0x1p-10))) {}

/// The peak is finite, or a token of the head would have arrived first. The
/// floor keeps the bins in order where the difference overflows.
Float Profile::powerOf(Float logit) const {
  return max((logit - filters.peak) * rate, -128);
}

Int Profile::binOf(Token token) const {
  return roundProduct(powerOf(token.logit) - start, binsPerPower);
}

Edge Profile::findEdge(const Pool &all, Int least, Int most) const {
  // No token here weighs more than 2^23, and together they stay below 2^31.
  Float unit =
      min(0x1.Fp30 * reciprocal(filters.total), 0x1p22 * estimateExp2(-start));
  Sums sums = scan(histogram(
      all.filter([&](Token t) { return t.logit >= first.logit; }).logits, kBins,
      [&](Logit e) {
        Token token = all.tokenOf(e);
        return select(token.logit < bar && filters.precedes(token, first),
                      binOf(token), -1);
      },
      [&](Logit e) {
        return roundProduct(estimateExp2(powerOf(e.score)), unit);
      }));
  // Each token's weight is rounded here, and in another way for the target.
  constexpr double kRelativeError = 2e-5;
  Float scale = unit * (1.0 / kUnitWeight),
        margin = toFloat(count(all.logits)) * (1 + scale) * 0.5;
  auto findBin = [&](Int target, double side) {
    Float own = toFloat(target) * scale;
    Float moved = own + side * fma(abs(own), kRelativeError, margin + 1);
    return search(sums, toInt(moved, 0, 0x7F800000)).bin;
  };
  return findBin(least, -1) | findBin(most, 1) << kEdgeBits;
}

/// All of the histogram precedes `first`, so that token needs no bin.
Verdict Profile::judge(Token token, Edge edge) const {
  Int bin = select(token.id == first.id, kBins, binOf(token));
  return {min(bin, kBins - 1) < (edge & (1 << kEdgeBits) - 1),
          bin > edge >> kEdgeBits};
}
