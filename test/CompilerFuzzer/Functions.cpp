// Each function rounds where its namesake in topk/DSL/Math.h does. What is
// exact there, such as the special cases and the work on bits, is left to
// <cmath>.

#include "Functions.h"

#include "Reference/Math.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

using namespace topk;
using namespace topk::fuzz;
using reference::polynomial;
using reference::splitNearOne;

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
    return reference::log(single);
  case Op::Log2:
    return reference::log(single, /*isBinary=*/true);
  case Op::Log10:
    return reference::log(single) * std::numbers::log10e_v<float>;
  case Op::Log1p:
    return reference::log1p(single);
  case Op::Sqrt:
    return reference::sqrt(single);
  case Op::Rsqrt:
    return 1 / reference::sqrt(single);
  case Op::Tanh:
    return reference::tanh(single);
  case Op::Sigmoid:
    return reference::sigmoid(single);
  case Op::Pow:
    return power(single, static_cast<float>(y));
  default:
    // The language leaves a NaN's sign open, so it is recorded as positive.
    return std::copysign(x, std::isnan(y) ? 1 : y);
  }
}
