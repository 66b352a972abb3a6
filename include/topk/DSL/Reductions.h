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

/// 2^(x * rate) as a 64-bit float, with the precision of a 32-bit one. The
/// product is not rounded, and must be within 1020 of 0.
inline Float wideExp2(Float x, Float rate) {
  // A float's bits become a double's by a shift, and a larger exponent bias.
  constexpr int kShift = DBL_MANT_DIG - FLT_MANT_DIG;
  constexpr double kBiasedRounder = kRounder + (DBL_MAX_EXP - FLT_MAX_EXP);
  Float exponent = dsl::fma(x, rate, kBiasedRounder);
  Float fraction = expNearZero(dsl::fma(x, rate, kBiasedRounder - exponent),
                               std::numbers::ln2);
  return floatFromBits(
      (dsl::resize(bitsOf(fraction), 64) << kShift) +
      (dsl::resize(bitsOf(exponent), 64) << (DBL_MANT_DIG - 1)));
}

/// The terms of `sumExp`. Where the peak is near 0, they have room enough to
/// leave it out, so that their sum need not wait for it.
struct ExpTerms {
  explicit ExpTerms(Float::Arg scale)
      : rate(float32(scale) * std::numbers::log2e),
        most(1000 * dsl::reciprocal(rate)) {}

  Bool isNearZero(Float peak) const {
    return abs(float32(peak) * rate) <= 900 && rate >= 0x1p-100 &&
           rate <= 0x1p100;
  }
  Float withoutPeak(Float score) const {
    return wideExp2(min(max(float32(score), -most), most), rate);
  }
  Float overPeak(Float score, Float peak) const {
    // The difference of the halves cannot overflow.
    Float power = select(score == peak, 0,
                         float32(score * 0.5 - peak * 0.5) * (2 * rate));
    return wideExp2(min(max(power, -1000), 1000), float32(1));
  }

  Float rate, most;
};

/// The sum of 64-bit terms, with the precision of a 32-bit float.
inline Float sumRounded(Set<Float> terms, SourceLocation here) {
  return Float(
      sumFloats(terms.handle(), {int64_t{1}, Kind::Int, here}, FLT_MANT_DIG));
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

/// What `sumExp` gives: all that a softmax needs of its set.
struct SumExp {
  /// The `maximum` of the scores.
  Float peak;
  /// The sum of e^((score - peak) * scale), as a 32-bit float. A score that
  /// equals the peak adds 1, even if it is infinite.
  Float total;
};

/// `scale` must be from 2^-126 to 2^126. For scores of up to 32 bits, the
/// total's relative error is under 4e-6. It is unspecified if the set is empty
/// or has a NaN. It nearly always takes one read, or two if `peak * scale` lies
/// outside [-600, 600], or `scale` outside [2^-99, 2^99].
template <std::same_as<Float> T>
SumExp sumExp(Set<T> set, Float::Arg scale = 1) {
  SourceLocation here = scale.here;
  detail::ExpTerms terms(scale);
  auto sumOf = [&](auto termOf) {
    return detail::sumRounded(
        set.map([&](Entry<Float> e) { return termOf(e.score); }, here), here);
  };
  Float peak = maximum(set, here);
  Float total = sumOf([&](Float x) { return terms.withoutPeak(x); });
  Float overPeak = choose(
      terms.isNearZero(peak), [&] { return total / terms.withoutPeak(peak); },
      [&] { return sumOf([&](Float x) { return terms.overPeak(x, peak); }); });
  return {peak, float32(overPeak)};
}

/// `sumExp` for a set that is split, as over several GPUs. Each part gives a
/// 64-bit float, from two reads; `peak` is that of the whole set.
template <std::same_as<Float> T>
Float partOfSumExp(Set<T> part, Float peak, Float::Arg scale = 1) {
  detail::ExpTerms terms(scale);
  auto termOf = [&](Entry<Float> e) {
    return select(terms.isNearZero(peak), terms.withoutPeak(e.score),
                  terms.overPeak(e.score, peak));
  };
  return sum(part.map(termOf, scale.here), scale.here);
}

/// The whole set's `sumExp`, from the sum of its parts. Adding those rounds,
/// which changes the total's last bit for about one set in 10^8.
inline SumExp sumExpOfParts(Float parts, Float peak, Float::Arg scale = 1) {
  detail::ExpTerms terms(scale);
  Float total = detail::sumRounded(
      range(1).map([&](Entry<Int>) { return parts; }), scale.here);
  return {peak, float32(select(terms.isNearZero(peak),
                               total / terms.withoutPeak(peak), total))};
}

/// The logarithm of the sum of e^score, as a 32-bit float. It is never below
/// the highest score, and its error is under 2e-6 plus two units in the last
/// place. An empty set gives -inf. It reads as `sumExp` does.
template <std::same_as<Float> T>
Float logSumExp(Set<T> set, SourceLocation here = SourceLocation::current()) {
  auto [peak, total] = sumExp(set, {1, here});
  Float rounded = float32(peak);
  return select(abs(rounded) < INFINITY, rounded + log(total), rounded);
}

} // namespace topk::dsl

#endif // TOPK_DSL_REDUCTIONS_H
