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

/// Sums positive scores in fixed point, which no order of threads can change.
/// The unit follows the largest of them, and leaves room for `most` terms.
static Float sumPositive(Scores terms, Int most) {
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
  return toFloat(total, ElementType::F64) / scale / lift;
}

Scores programs::renormalize(Scores row, const Survives &survives,
                             ElementType type) {
  Scores terms = row.filter([&](Score e) {
    return survives(e) && e.score > 0 && e.score < INFINITY;
  });
  Float total = sumPositive(terms, count(row));
  if (type != ElementType::F64)
    total = float32(total);
  Float divisor = select(total > 0, total, 1);
  return row.map([&](Score e) {
    return toFloat(select(survives(e), e.score / divisor, 0), type);
  });
}
