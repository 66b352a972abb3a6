// Functions of scalars. But for `estimateExp2`, they are made of operations
// that round alike on every GPU and on the emulator, so their results are the
// same to the bit. A bound on a relative error holds where the exact result is
// a normal 32-bit float.

#ifndef TOPK_DSL_MATH_H
#define TOPK_DSL_MATH_H

#include "topk/DSL/Scalar.h"

#include <cmath>
#include <initializer_list>
#include <numbers>

namespace topk::dsl {

namespace detail {

/// A polynomial in x, by Horner's rule. The highest power's term comes first.
inline Float polynomial(Float x, std::initializer_list<double> terms) {
  Float total = x.like(*terms.begin());
  for (const double *term = terms.begin() + 1; term != terms.end(); ++term)
    total = dsl::fma(total, x, *term);
  return total;
}

/// e^(x * unit), where that is within half a factor of 2 of 1. The polynomial
/// is the one of least relative error there.
inline Float expNearZero(Float x, double unit = 1) {
  double square = unit * unit;
  return polynomial(x, {0x1.0fa7d8p-7 * square * square * unit,
                        0x1.573ad0p-5 * square * square,
                        0x1.555a6ep-3 * square * unit, 0x1.fffdc4p-2 * square,
                        0x1.fffff6p-1 * unit, 1});
}

/// Adding this rounds a float to an integer, which lands in its low bits.
inline constexpr double kRounder = 0x1.8p23;

/// A logarithm in two parts: x is 2^power * e^rest, and `rest` is small.
struct Logarithm {
  Float power, rest;
};

/// Takes a positive, finite 32-bit float.
inline Logarithm splitLogarithm(Float x) {
  Bool isSubnormal = x < 0x1p-126;
  Int bits = asInt(bitsOf(select(isSubnormal, x * 0x1p23, x)));
  // x is 2^power * (1 + rest), where 1 + rest is within a factor of √2 of 1.
  constexpr int kBitsOfRootOfHalf = 0x3F3504F3;
  Int power = (bits - kBitsOfRootOfHalf) >> 23;
  Float rest = floatFromBits(asUInt(bits - (power << 23))) - 1;
  Float series = polynomial(
      rest, {0x1.65c874p-4, -0x1.250586p-3, 0x1.31855ep-3, -0x1.535d16p-3,
             0x1.98d2b8p-3, -0x1.00049ap-2, 0x1.5556f4p-2, -0x1.fffffap-2});
  return {dsl::toFloat(select(isSubnormal, power - 23, power)),
          dsl::fma(series * rest, rest, rest)};
}

/// `ordinary` where x is positive and finite, and otherwise x's logarithm.
inline Float orSpecialLogarithm(Float x, Float ordinary) {
  Float special = select(x == 0, -INFINITY, select(x > 0, x, NAN));
  return select(x > 0 && x < INFINITY, ordinary, special);
}

} // namespace detail

/// Whether a float is NaN, an infinity, or neither.
inline Bool isnan(Float::Arg x) { return !(x <= INFINITY); }
inline Bool isinf(Float::Arg x) { return abs(x) == INFINITY; }
inline Bool isfinite(Float::Arg x) { return abs(x) < INFINITY; }

/// The nearest value to x in [low, high], for any kind of number. A NaN stays.
template <detail::Recorded T>
auto clamp(T x, typename Scalar<T::kKind>::Arg low,
           typename Scalar<T::kKind>::Arg high) {
  decltype(low) value(x, low.here);
  return select(value < low, low, select(value > high, high, value));
}

/// The quotient rounded down, and the remainder that goes with it, which has
/// the divisor's sign. `/` and `%` round toward zero, and cost less.
inline Int floorDiv(Int::Arg a, Int::Arg b) {
  Int quotient = a / b, rest = a - quotient * b;
  return select(rest != 0 && b != 0 && (rest ^ b) < 0, quotient - 1, quotient);
}
inline Int floorMod(Int::Arg a, Int::Arg b) { return a - floorDiv(a, b) * b; }

/// x, or `ceiling` if x is above that. A pass that looks for high scores tests
/// the ceiling first, and computes x only where that is high enough. So a cheap
/// ceiling that x never exceeds makes a costly x cheap.
inline Float atMost(Float x, Float::Arg ceiling) {
  return select(x > ceiling, ceiling, x);
}

/// The magnitude of the first float with the sign of the second.
inline Float copysign(Float::Arg magnitude, Float::Arg sign) {
  return select(asInt(bitsOf(sign)) < 0, -abs(magnitude), abs(magnitude));
}

/// The nearest whole number, as a float. `rint` takes a half to the even one.
/// This and the next four are exact, for 64-bit floats too.
inline Float rint(Float::Arg x) {
  Float size = abs(x);
  // From here up, floats have no fraction, so adding this rounds one away.
  double whole = size.width() == 64 ? 0x1p52 : 0x1p23;
  return copysign(select(size < whole, size + whole - whole, size), x);
}

/// The next whole number downward, upward, or toward zero.
inline Float floor(Float::Arg x) {
  Float nearest = rint(x);
  return select(nearest > x, nearest - 1, nearest);
}
inline Float ceil(Float::Arg x) { return -floor(-x); }
inline Float trunc(Float::Arg x) { return copysign(floor(abs(x)), x); }

/// The nearest whole number. As in C++, a half goes away from zero.
inline Float round(Float::Arg x) {
  Float size = abs(x), whole = floor(size);
  return copysign(select(size - whole >= 0.5, whole + 1, whole), x);
}

/// `1 / x` of a 32-bit float, in far less code, for a magnitude from 2^-126 to
/// 2^126. Above that it is 0; of a zero, a subnormal or an infinity it is NaN.
inline Float reciprocal(Float::Arg x) { return Float(detail::reciprocal(x)); }

/// e^x as a 32-bit float. It is exactly 1 at 0, 0 below -87.7 and infinite
/// above 88.4. From -87.3 to 88.3 its relative error is under 5e-7.
inline Float exp(Float::Arg power) {
  Float x = float32(power);
  x = select(x < -88, -88, x);
  x = select(x > 89, 89, x);
  constexpr double kBiasedRounder = detail::kRounder + 127;
  Float exponent = fma(x, 0x1.715476p0, kBiasedRounder);
  Float rest = fma(exponent - kBiasedRounder, -0x1.62e430p-1, x);
  return detail::expNearZero(rest) * floatFromBits(bitsOf(exponent) << 23);
}

/// e^x - 1 as a 32-bit float, which keeps its digits near 0. Up to 88.3 its
/// relative error is under 1e-6.
inline Float expm1(Float::Arg power) {
  Float x = float32(power);
  Float series = detail::polynomial(
      x, {1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0, 1 / 40320.0, 1 / 5040.0,
          1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1});
  return select(abs(x) < 1, x * series, exp(x) - 1);
}

/// 2^x as a 32-bit float, with a relative error under 2e-7. It is exact where x
/// is a whole number.
inline Float exp2(Float::Arg power) {
  Float x = clamp(power, -152, 129), whole = rint(x);
  // Taylor's series, in the powers of log(2).
  Float series = detail::polynomial(
      float32(x - whole),
      {1.52527338e-5, 1.54035304e-4, 1.33335581e-3, 9.61812911e-3,
       5.55041087e-2, 0.240226507, 0.693147181, 1});
  // Two factors reach the subnormals and infinity, which one could not hold.
  Int exponent = toInt(whole, -152, 129), half = exponent >> 1;
  auto twoTo = [](Int n) { return floatFromBits(asUInt(n + 127) << 23); };
  return series * twoTo(half) * twoTo(exponent - half);
}

/// 2^x of a 32-bit float, in one instruction, with a relative error under 1e-6.
/// A result below 2^-126 may be 0. Its last bits differ between devices, so use
/// it for bounds, as you would an `estimate`, and not for results.
inline Float estimateExp2(Float::Arg power) {
  return Float(detail::estimateExp2(power));
}

/// 1 / (1 + e^-x) as a 32-bit float. It is 0 below -87.7. From -87.3 up, its
/// relative error is under 7e-7.
inline Float sigmoid(Float::Arg value) {
  Float x = float32(value);
  x = select(x < -88, -88, x);
  x = select(x > 88, 88, x);
  // The steps of `exp`, with the negation in their constants.
  constexpr double kBiasedRounder = detail::kRounder + 127;
  Float exponent = fma(x, -0x1.715476p0, kBiasedRounder);
  Float rest = fma(exponent - kBiasedRounder, 0x1.62e430p-1, x);
  return reciprocal(fma(detail::expNearZero(rest, -1),
                        floatFromBits(bitsOf(exponent) << 23), 1));
}

/// The natural logarithm, as a 32-bit float, with a relative error under 2e-7.
/// It is -inf at 0, and NaN below.
inline Float log(Float::Arg value) {
  Float x = float32(value);
  auto [power, rest] = detail::splitLogarithm(x);
  return detail::orSpecialLogarithm(x, fma(power, 0x1.62e430p-1, rest));
}

/// The logarithms to base 2 and 10, likewise, with a relative error under 3e-7
/// and 4e-7. `log2` is exact at a power of 2.
inline Float log2(Float::Arg value) {
  Float x = float32(value);
  auto [power, rest] = detail::splitLogarithm(x);
  return detail::orSpecialLogarithm(x, fma(rest, std::numbers::log2e, power));
}
inline Float log10(Float::Arg value) {
  return log(value) * std::numbers::log10e;
}

/// log(1 + x) as a 32-bit float, which keeps its digits near 0. Its relative
/// error is under 4e-7.
inline Float log1p(Float::Arg value) {
  Float x = float32(value), rounded = 1 + x;
  // The quotient makes up for what the sum has rounded away.
  return select(rounded == 1 || rounded == INFINITY, x,
                log(rounded) * (x / (rounded - 1)));
}

/// `base` to the `power`, as a 32-bit float, with a relative error under 2e-7.
/// Zeros, infinities, NaN and negative bases behave as in `std::pow`. It works
/// in 64 bits, so `x * x` or `sqrt(x)` is far cheaper where it will do.
inline Float pow(Float::Arg base, Float::Arg power) {
  Float x = float32(base), y = float32(power), size = abs(x);
  // The size is 2^exponent * near, where `near` is within a factor of √2 of 1.
  constexpr int64_t kBitsOfRootOfHalf = 0x3FE6A09E667F3BCD;
  Int bits = asInt(bitsOf(toFloat(size, ElementType::F64)));
  Int exponent = (bits - kBitsOfRootOfHalf) >> 52;
  Float near = floatFromBits(asUInt(bits - (exponent << 52)));
  // log(near) is 2 atanh(ratio), whose series converges quickly.
  Float ratio = (near - 1) / (near + 1);
  Float series =
      detail::polynomial(ratio * ratio, {1 / 13.0, 1 / 11.0, 1 / 9.0, 1 / 7.0,
                                         1 / 5.0, 1 / 3.0, 1});
  Float logarithm = detail::orSpecialLogarithm(
      size, fma(ratio * series, 2 * std::numbers::log2e,
                toFloat(exponent, ElementType::F64)));
  Bool isOne = y == 0 || x == 1 || (x == -1 && isinf(y));
  Float result = exp2(select(isOne, 0, y * logarithm));
  Bool isWhole = floor(y) == y, isOdd = isWhole && floor(y / 2) * 2 != y;
  return select(x < 0 && isfinite(x) && !isWhole, NAN,
                select(isOdd, copysign(result, x), result));
}

/// The square root, as a 32-bit float, with a relative error under 6e-8. It is
/// NaN below 0.
inline Float sqrt(Float::Arg value) {
  Float x = float32(value);
  // The last step's remainder must not underflow.
  Bool isTiny = x < 0x1p-64;
  Float scaled = select(isTiny, x * 0x1p64, x);
  // Halving and negating the exponent gives 1 / root to within a tenth. Each of
  // Newton's steps then doubles the digits that are right.
  Float inverse = floatFromBits(0x5F400000 - (bitsOf(scaled) >> 1));
  for (int step = 0; step < 3; ++step)
    inverse = inverse * fma(scaled * inverse, inverse * -0.5, 1.5);
  Float root = scaled * inverse;
  root = fma(fma(-root, root, scaled), inverse * 0.5, root);
  return select(x > 0 && x < INFINITY, select(isTiny, root * 0x1p-32, root),
                select(x < 0, NAN, x));
}

/// 1 / sqrt(x) as a 32-bit float, with a relative error under 2e-7.
inline Float rsqrt(Float::Arg value) { return 1 / sqrt(value); }

/// The hyperbolic tangent, as a 32-bit float, with a relative error under 3e-7.
inline Float tanh(Float::Arg value) {
  Float x = float32(value), square = x * x;
  Float far = 1 - 2 / (exp(2 * abs(x)) + 1);
  // Near 0 that subtraction would lose its digits, so a polynomial stands in.
  Float series = detail::polynomial(square, {0x1.0d4f62p-6, -0x1.af7c96p-5,
                                             0x1.10cef4p-3, -0x1.555452p-2, 1});
  return select(abs(x) < 0.55, x * series, select(x < 0, -far, far));
}

/// 64 random bits, which depend on nothing but the three integers: the first
/// two words of Philox4x32-10 (Salmon et al., 2011), the first of them lowest.
/// `stream` is the upper half of its counter. Rows that share a seed need a
/// stream each, such as their `row()`, or they all get the same bits.
inline UInt philox(UInt::Arg seed, UInt::Arg counter, UInt::Arg stream = 0) {
  auto low = [](UInt x) { return resize(x, 32); };
  auto high = [](UInt x) { return resize(x >> 32, 32); };
  UInt key = resize(seed, 64), start = resize(counter, 64),
       upper = resize(stream, 64);
  UInt k0 = low(key), k1 = high(key);
  UInt c0 = low(start), c1 = high(start), c2 = low(upper), c3 = high(upper);
  for (int round = 0; round < 10; ++round) {
    UInt p0 = resize(c0, 64) * 0xD2511F53, p1 = resize(c2, 64) * 0xCD9E8D57;
    c0 = high(p1) ^ c1 ^ k0;
    c1 = low(p1);
    c2 = high(p0) ^ c3 ^ k1;
    c3 = low(p0);
    k0 = k0 + 0x9E3779B9;
    k1 = k1 + 0xBB67AE85;
  }
  return resize(c1, 64) << 32 | c0;
}

} // namespace topk::dsl

#endif // TOPK_DSL_MATH_H
