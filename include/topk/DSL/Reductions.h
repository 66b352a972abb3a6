// Reductions of a set's scores to one scalar. Each gives the same bits under
// every schedule, and computes 16-bit floats as 32-bit ones.

#ifndef TOPK_DSL_REDUCTIONS_H
#define TOPK_DSL_REDUCTIONS_H

#include "topk/DSL/Math.h"
#include "topk/DSL/Set.h"

#include <cfloat>

namespace topk::dsl {

namespace detail {

template <typename T>
T reduceIntegers(Binary op, Set<T> set, SourceLocation here) {
  return T(reduce(op, T::kKind, set.handle(), here));
}

inline Float promote(Float x) { return x.width() == 64 ? x : float32(x); }

inline ElementType floatType(int width) {
  return width == 64 ? ElementType::F64 : ElementType::F32;
}

template <typename T>
T extreme(Binary op, Set<T> set, SourceLocation here) {
  return reduceIntegers(op, set, here);
}

/// Floats are compared by key, with NaN at the end that is sought.
inline Float extreme(Binary op, Set<Float> set, SourceLocation here) {
  bool isMax = op == Binary::Max;
  auto keyOf = [&](Entry<Float> e) {
    return dsl::key(promote(e.score), isMax ? NanOrder::High : NanOrder::Low);
  };
  UInt found = reduceIntegers(op, set.map(keyOf, here), here);
  Bool isEmpty = (isMax ? found : ~found) == 0;
  return select(isEmpty, isMax ? -INFINITY : INFINITY,
                dsl::scoreOf(found, floatType(found.width())));
}

inline Float widest(Float x) {
  return Float(convert(Float::Arg(x), ElementType::F64));
}

inline Float sumOver(Set<Float> set, Int divisor, SourceLocation here) {
  bool isWide = false;
  auto widen = [&](Entry<Float> e) {
    isWide = e.score.width() == 64;
    return widest(e.score);
  };
  Set<Float> terms = set.map(widen, here);
  Float sum(sumFloats(terms.handle(), Int::Arg(divisor, here),
                      isWide ? DBL_MANT_DIG : FLT_MANT_DIG));
  return isWide ? sum : float32(sum);
}

/// e^x as a 64-bit float, with the precision of a 32-bit one, for x up to 700.
/// Below -700 it stays at e^-700.
inline Float wideExp(Float x) {
  // A float's bits become a double's by a shift, and a larger exponent bias.
  constexpr int kShift = DBL_MANT_DIG - FLT_MANT_DIG;
  auto [fraction, power] = splitExp(max(x, -700), DBL_MAX_EXP - FLT_MAX_EXP);
  return floatFromBits((dsl::resize(bitsOf(fraction), 64) << kShift) +
                       (dsl::resize(power, 64) << (DBL_MANT_DIG - 1)));
}

} // namespace detail

/// The lowest score, or the highest. An empty set gives the operation's
/// identity. Of floats, these are NaN if any score is, and a zero is +0.
template <typename T>
T minimum(Set<T> set, SourceLocation here = SourceLocation::current()) {
  return detail::extreme(detail::Binary::Min, set, here);
}
template <typename T>
T maximum(Set<T> set, SourceLocation here = SourceLocation::current()) {
  return detail::extreme(detail::Binary::Max, set, here);
}

/// The sum of the scores. Integers wrap. Floats are off by at most 0.51 units
/// in the last place, plus 2^-82 of the largest magnitude for each entry, and
/// nearly always take one read. 64-bit floats are off by up to two units
/// instead, and take two reads. Infinities and NaN add as they do in IEEE 754.
template <typename T>
T sum(Set<T> set, SourceLocation here = SourceLocation::current()) {
  if constexpr (std::is_same_v<T, Float>)
    return detail::sumOver(set, int32(1), here);
  else
    return detail::reduceIntegers(detail::Binary::Add, set, here);
}

/// The sum over the count, which is finite even where the sum would overflow.
/// An empty set gives NaN.
template <std::same_as<Float> T>
Float mean(Set<T> set, SourceLocation here = SourceLocation::current()) {
  return detail::sumOver(set, count(set, here), here);
}

/// The logarithm of the sum of e^score, as a 32-bit float. It is never below
/// the highest score, and its error is under 2e-6 plus two units in the last
/// place. An empty set gives -inf. It nearly always takes one read, or two if
/// the highest score lies outside [-600, 600].
template <std::same_as<Float> T>
Float logSumExp(Set<T> set, SourceLocation here = SourceLocation::current()) {
  auto sumExp = [&](auto powerOf) {
    Set<Float> terms = set.map(
        [&](Entry<Float> e) {
          return detail::wideExp(float32(powerOf(e.score)));
        },
        here);
    return Float(detail::sumFloats(
        terms.handle(), {int64_t{1}, detail::Kind::Int, here}, FLT_MANT_DIG));
  };
  // The terms have room enough that the sum need not wait for the peak.
  Float peak = maximum(set, here);
  Float total = sumExp([](Float x) { return x; });
  Float rounded = float32(peak);
  Float overPeak = choose(
      abs(peak) <= 600, [&] { return total / detail::wideExp(rounded); },
      [&] { return sumExp([&](Float x) { return x - peak; }); });
  return select(abs(rounded) < INFINITY, rounded + log(float32(overPeak)),
                rounded);
}

} // namespace topk::dsl

#endif // TOPK_DSL_REDUCTIONS_H
