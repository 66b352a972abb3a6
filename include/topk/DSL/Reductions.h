// Reductions of a set's scores to one scalar. Each gives the same bits under
// every schedule, and computes 16-bit floats as 32-bit ones.
//
// A floating-point sum would depend on the order of its terms, and so on the
// threads. Floats are therefore cut into integers, whose sums are exact.

#ifndef TOPK_DSL_REDUCTIONS_H
#define TOPK_DSL_REDUCTIONS_H

#include "topk/DSL/Math.h"
#include "topk/DSL/Set.h"

namespace topk::dsl {

namespace detail {

template <typename T>
T reduceIntegers(Binary op, Set<T> set, Here here) {
  return T(reduce(op, T::kKind, set.handle(), here));
}

inline Float promote(Float x) { return x.width() == 64 ? x : float32(x); }

inline ElementType floatType(int width) {
  return width == 64 ? ElementType::F64 : ElementType::F32;
}

template <typename T>
T extreme(Binary op, Set<T> set, Here here) {
  return reduceIntegers(op, set, here);
}

/// Floats are compared by key, with NaN at the end that is sought.
inline Float extreme(Binary op, Set<Float> set, Here here) {
  bool isMax = op == Binary::Max;
  auto keyOf = [&](Entry<Float> e) {
    return dsl::key(promote(e.score), isMax ? NanOrder::High : NanOrder::Low);
  };
  UInt found = reduceIntegers(op, set.map(keyOf, here), here);
  Bool isEmpty = (isMax ? found : ~found) == 0;
  return select(isEmpty, isMax ? -INFINITY : INFINITY,
                dsl::scoreOf(found, floatType(found.width())));
}

/// The sum over `divisor`, in the type of `peak`, which is finite and bounds
/// the scores' magnitudes.
///
/// Scores are scaled by a power of 2 that the peak decides, and written as a
/// few signed digits of a large base. Each digit's column is summed exactly.
inline Float sumDigits(Set<Float> set, Float peak, Int divisor, Here here) {
  bool isWide = peak.width() == 64;
  int fractionBits = isWide ? 52 : 23, bias = isWide ? 1023 : 127;
  int digits = isWide ? 3 : 2, digitBits = isWide ? 31 : 22;
  double base = std::ldexp(1, digitBits);
  // Adding this rounds a float to an integer, which lands in its low bits.
  Float rounder = peak.like(std::ldexp(1.5, fractionBits));
  // The least exponent keeps the scale of a tiny peak finite.
  UInt exponent = max(bitsOf(abs(peak)) >> fractionBits, digitBits - 1);
  Float scale =
      floatFromBits((2 * bias + digitBits - 1 - exponent) << fractionBits);

  auto digitOf = [&](Entry<Float> e, int place) {
    Float rest = promote(e.score) * scale;
    for (int i = 0; i < place; ++i)
      rest = (rest - (rest + rounder - rounder)) * base;
    return int64(asInt(bitsOf(rest + rounder) - bitsOf(rounder)));
  };
  std::vector<Int> columns;
  for (int place = digits - 1; place >= 0; --place)
    columns.push_back(reduceIntegers(
        Binary::Add,
        set.map([&](Entry<Float> e) { return digitOf(e, place); }, here),
        here));

  auto toDouble = [](Int x) { return dsl::toFloat(x, ElementType::F64); };
  Float total = toDouble(int32(0));
  for (Int column : columns)
    total = total / base + toDouble(column);
  Float result = total / toDouble(divisor) / scale;
  return isWide ? result : float32(result);
}

inline Float sumFloats(Set<Float> set, bool isMean, Here here) {
  Int divisor = isMean ? dsl::count(set, here) : int32(1);
  Float low = extreme(Binary::Min, set, here),
        high = extreme(Binary::Max, set, here);
  Float peak = max(abs(low), abs(high));
  // The extremes alone decide a sum that has an infinity or a NaN.
  return select(
      low > high, low.like(isMean ? NAN : 0),
      select(peak < INFINITY, sumDigits(set, peak, divisor, here), low + high));
}

} // namespace detail

/// An empty set gives the operation's identity. Of floats, these are NaN if any
/// score is, and a zero is +0.
template <typename T>
T minimum(Set<T> set, Here here = Here::current()) {
  return detail::extreme(detail::Binary::Min, set, here);
}
template <typename T>
T maximum(Set<T> set, Here here = Here::current()) {
  return detail::extreme(detail::Binary::Max, set, here);
}

/// Integers wrap. Floats take two reads of the set. Their error is at most two
/// units in the last place, plus 2^-44 of the largest magnitude for each entry.
/// For 64-bit floats that share is 2^-82, of no less than 2^-993. Infinities
/// and NaN add as they do in IEEE 754.
template <typename T>
T sum(Set<T> set, Here here = Here::current()) {
  if constexpr (std::is_same_v<T, Float>)
    return detail::sumFloats(set, /*isMean=*/false, here);
  else
    return detail::reduceIntegers(detail::Binary::Add, set, here);
}

/// The sum over the count, which is finite even where the sum would overflow.
/// An empty set gives NaN.
template <std::same_as<Float> T>
Float mean(Set<T> set, Here here = Here::current()) {
  return detail::sumFloats(set, /*isMean=*/true, here);
}

/// The logarithm of the sum of e^score, as a 32-bit float, in two reads of the
/// set. For up to 2^20 entries, its error is under 4e-6 plus a unit in the last
/// place. An empty set gives -inf.
template <std::same_as<Float> T>
Float logSumExp(Set<T> set, Here here = Here::current()) {
  Float peak = maximum(set, here);
  Set<Float> terms =
      set.map([&](Entry<Float> e) { return exp(e.score - peak); }, here);
  Float total = detail::sumDigits(terms, float32(1), int32(1), here);
  return float32(select(abs(peak) < INFINITY, peak + log(total), peak));
}

} // namespace topk::dsl

#endif // TOPK_DSL_REDUCTIONS_H
