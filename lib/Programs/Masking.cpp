#include "Masking.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;

using Scores = Set<Float>;
using Score = Entry<Float>;

Scores programs::fill(Scores row, const Survives &survives, Float::Arg filler) {
  return row.map([&](Score e) { return select(survives(e), e.score, filler); });
}

static Float float64(Float value) { return toFloat(value, ElementType::F64); }

namespace {
/// A sum, times a power of 2 that keeps it finite in the scores' own type.
struct ScaledSum {
  Float value, factor;
};
} // namespace

/// Sums positive scores in fixed point, which no order of threads can change.
/// The unit follows the largest of them, and leaves room for `most` terms.
static ScaledSum sumPositive(Scores terms, Int most) {
  Float peak = floatFromBits(
      maximum(terms.map([](Score e) { return bitsOf(float64(e.score)); })));
  // A tiny peak is lifted first, which keeps the scale finite.
  Float lift = select(peak < 0x1p-512, peak.like(0x1p512), 1);
  Float scale = 0x1p62 / toFloat(max(most, 1 << 11), ElementType::F64) /
                max(peak * lift, 0x1p-960);
  // Adding this leaves the nearest integer in a double's low bits.
  Float rounder = scale.like(0x1p52);
  UInt total = sum(terms.map([&](Score e) {
    return bitsOf(fma(e.score * lift, scale, rounder)) - bitsOf(rounder);
  }));
  Float factor = select(peak > 0x1p90, peak.like(0x1p-40), 1);
  return {toFloat(total, ElementType::F64) * factor / scale / lift, factor};
}

Scores programs::renormalize(Scores row, const Survives &survives,
                             ElementType type) {
  Scores terms = row.filter([&](Score e) {
    return survives(e) && e.score > 0 && e.score < INFINITY;
  });
  ScaledSum scaled = sumPositive(terms, count(row));
  auto narrow = [&](Float x) {
    return type == ElementType::F64 ? x : float32(x);
  };
  Float total = narrow(scaled.value), factor = narrow(scaled.factor);
  Float divisor = select(total > 0, total, 1);
  return row.map([&](Score e) {
    return toFloat(select(survives(e), e.score * factor / divisor, 0), type);
  });
}
