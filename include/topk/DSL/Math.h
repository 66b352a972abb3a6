// Functions of scalars. They are made of operations that round alike on every
// GPU and on the emulator, so their results are the same to the bit.

#ifndef TOPK_DSL_MATH_H
#define TOPK_DSL_MATH_H

#include "topk/DSL/Scalar.h"

#include <cmath>
#include <initializer_list>
#include <utility>

namespace topk::dsl {

namespace detail {
/// A polynomial in x, by Horner's rule. The highest power's term comes first.
inline Float polynomial(Float x, std::initializer_list<double> terms) {
  Float total = x.like(*terms.begin());
  for (const double *term = terms.begin() + 1; term != terms.end(); ++term)
    total = dsl::fma(total, x, *term);
  return total;
}

/// Writes e^x as a fraction near 1, times 2 to a power. The low 16 bits of the
/// second result are that power plus `bias`.
inline std::pair<Float, UInt> splitExp(Float x, int bias) {
  // Adding this rounds a float to an integer, which lands in its low bits.
  double rounder = 0x1.8p23 + bias;
  Float biased = dsl::fma(x, 0x1.715476p0, rounder);
  Float rest = dsl::fma(biased - rounder, -0x1.62e430p-1, x);
  // The polynomial of least relative error on half a factor of 2 either way.
  return {polynomial(rest, {0x1.0fa7d8p-7, 0x1.573ad0p-5, 0x1.555a6ep-3,
                            0x1.fffdc4p-2, 0x1.fffff6p-1, 1}),
          bitsOf(biased)};
}
} // namespace detail

/// e^x as a 32-bit float. It is exactly 1 at 0, 0 below -87.7 and infinite
/// above 88.4. From -87.3 to 88.3 its relative error is under 5e-7.
inline Float exp(Float::Arg power) {
  Float x = float32(power);
  x = select(x < -88, -88, x);
  x = select(x > 89, 89, x);
  auto [fraction, exponent] = detail::splitExp(x, 127);
  return fraction * floatFromBits(exponent << 23);
}

/// The natural logarithm, as a 32-bit float, with a relative error under 2e-7.
/// It is -inf at 0, and NaN below.
inline Float log(Float::Arg value) {
  Float x = float32(value);
  Bool isSubnormal = x < 0x1p-126;
  Int bits = asInt(bitsOf(select(isSubnormal, x * 0x1p23, x)));
  // x is 2^power * (1 + rest), where 1 + rest is within a factor of √2 of 1.
  constexpr int kBitsOfRootOfHalf = 0x3F3504F3;
  Int power = (bits - kBitsOfRootOfHalf) >> 23;
  Float rest = floatFromBits(asUInt(bits - (power << 23))) - 1;
  Float series = detail::polynomial(
      rest, {0x1.65c874p-4, -0x1.250586p-3, 0x1.31855ep-3, -0x1.535d16p-3,
             0x1.98d2b8p-3, -0x1.00049ap-2, 0x1.5556f4p-2, -0x1.fffffap-2});
  Float result = fma(toFloat(select(isSubnormal, power - 23, power)),
                     0x1.62e430p-1, fma(series * rest, rest, rest));
  Float special = select(x == 0, x.like(-INFINITY), select(x > 0, x, NAN));
  return select(x > 0 && x < INFINITY, result, special);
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
