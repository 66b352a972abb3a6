// Each function rounds where its namesake in topk/DSL/Math.h does. What is
// exact there, such as the special cases and the work on bits, is left to
// <cmath>.

#include "Functions.h"

#include "Reference/Math.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

using namespace topk;
using namespace topk::fuzz;

template <typename Real>
static Real polynomial(Real x, std::initializer_list<double> terms) {
  Real total = 0;
  for (double term : terms)
    total = std::fma(total, x, static_cast<Real>(term));
  return total;
}

/// Writes a positive x as 2^power times a number from `low` up to twice that.
template <typename Real>
static std::pair<Real, Real> splitNearOne(Real x, Real low) {
  int power = 0;
  Real fraction = std::frexp(x, &power);
  if (fraction < low)
    return {static_cast<Real>(power - 1), 2 * fraction};
  return {static_cast<Real>(power), fraction};
}

static float logarithm(float x, bool isBinary = false) {
  if (x <= 0 || !std::isfinite(x))
    return std::log(x);
  auto [power, near] = splitNearOne(x, 0x1.6a09e6p-1F);
  float rest = near - 1;
  float series = polynomial(
      rest, {0x1.65c874p-4, -0x1.250586p-3, 0x1.31855ep-3, -0x1.535d16p-3,
             0x1.98d2b8p-3, -0x1.00049ap-2, 0x1.5556f4p-2, -0x1.fffffap-2});
  rest = std::fma(series * rest, rest, rest);
  return isBinary ? std::fma(rest, std::numbers::log2e_v<float>, power)
                  : std::fma(power, 0x1.62e430p-1F, rest);
}

static float logOnePlus(float x) {
  float rounded = 1 + x;
  if (rounded == 1 || rounded == INFINITY)
    return x;
  return logarithm(rounded) * (x / (rounded - 1));
}

static float expMinusOne(float x) {
  if (!(std::abs(x) < 1))
    return reference::exp(x) - 1;
  return x * polynomial(x, {1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0,
                            1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0,
                            1 / 24.0, 1 / 6.0, 0.5, 1});
}

/// The fraction of a 64-bit power is split off before it is rounded to 32 bits.
static float twoTo(double power) {
  if (std::isnan(power))
    return NAN;
  power = std::clamp<double>(power, -152, 129);
  double whole = std::rint(power);
  float series =
      polynomial(static_cast<float>(power - whole),
                 {1.52527338e-5, 1.54035304e-4, 1.33335581e-3, 9.61812911e-3,
                  5.55041087e-2, 0.240226507, 0.693147181, 1});
  return std::ldexp(series, static_cast<int>(whole));
}

static float power(float x, float y) {
  float exact = std::pow(x, y);
  if (x == 0 || !std::isfinite(x) || !std::isfinite(y) || std::isnan(exact))
    return exact;
  auto [exponent, near] =
      splitNearOne<double>(std::abs(x), 0x1.6a09e667f3bcdp-1);
  double ratio = (near - 1) / (near + 1);
  double series = polynomial(ratio * ratio, {1 / 13.0, 1 / 11.0, 1 / 9.0,
                                             1 / 7.0, 1 / 5.0, 1 / 3.0, 1});
  return std::copysign(
      twoTo(y * std::fma(ratio * series, 2 * std::numbers::log2e, exponent)),
      exact);
}

static float squareRoot(float x) {
  if (x <= 0 || !std::isfinite(x))
    return std::sqrt(x);
  if (x < 0x1p-64F)
    return squareRoot(x * 0x1p64F) * 0x1p-32F;
  auto inverse =
      std::bit_cast<float>(0x5F400000 - (std::bit_cast<uint32_t>(x) >> 1));
  for (int step = 0; step < 3; ++step)
    inverse *= std::fma(x * inverse, inverse * -0.5F, 1.5F);
  float root = x * inverse;
  return std::fma(std::fma(-root, root, x), inverse * 0.5F, root);
}

static float hyperbolicTangent(float x) {
  if (std::abs(x) < 0.55F)
    return x * polynomial(x * x, {0x1.0d4f62p-6, -0x1.af7c96p-5, 0x1.10cef4p-3,
                                  -0x1.555452p-2, 1});
  return std::copysign(1 - 2 / (reference::exp(2 * std::abs(x)) + 1), x);
}

static float sigmoid(float x) {
  float small = reference::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

double fuzz::computeFunction(Op op, double x, double y) {
  auto single = static_cast<float>(x);
  switch (op) {
  case Op::Floor:
    return std::floor(x);
  case Op::Ceil:
    return std::ceil(x);
  case Op::Trunc:
    return std::trunc(x);
  case Op::Round:
    return std::round(x);
  case Op::Rint:
    return std::rint(x);
  case Op::Exp:
    return reference::exp(single);
  case Op::Exp2:
    return twoTo(x);
  case Op::Expm1:
    return expMinusOne(single);
  case Op::Log:
    return logarithm(single);
  case Op::Log2:
    return logarithm(single, /*isBinary=*/true);
  case Op::Log10:
    return logarithm(single) * std::numbers::log10e_v<float>;
  case Op::Log1p:
    return logOnePlus(single);
  case Op::Sqrt:
    return squareRoot(single);
  case Op::Rsqrt:
    return 1 / squareRoot(single);
  case Op::Tanh:
    return hyperbolicTangent(single);
  case Op::Sigmoid:
    return sigmoid(single);
  case Op::Pow:
    return power(single, static_cast<float>(y));
  default:
    // The language leaves a NaN's sign open, so it is recorded as positive.
    return std::copysign(x, std::isnan(y) ? 1 : y);
  }
}

double fuzz::wideExp(float x) {
  x = std::max(x, -700.F);
  constexpr float kRounder = 0x1.8p23F + (DBL_MAX_EXP - FLT_MAX_EXP);
  float twos = std::fma(x, 0x1.715476p0F, kRounder) - kRounder;
  float series = polynomial(std::fma(twos, -0x1.62e430p-1F, x),
                            {0x1.0fa7d8p-7, 0x1.573ad0p-5, 0x1.555a6ep-3,
                             0x1.fffdc4p-2, 0x1.fffff6p-1, 1});
  return std::ldexp(double{series}, static_cast<int>(twos));
}
