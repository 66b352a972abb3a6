// A kernel nearly always takes a shortcut to a sum, which must give these bits.

#include "Reference/Sums.h"

#include "Reference/Math.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <numbers>
#include <vector>

using namespace topk;

double reference::findLargestMagnitude(std::span<const double> terms) {
  double peak = 0;
  for (double term : terms)
    peak = std::max(peak, std::abs(term));
  return peak;
}

/// Scales the terms until the largest has 31 bits before the point, and adds
/// them as numbers of three digits in base 2^31.
static double sumDigits(std::span<const double> terms, double divisor) {
  int shift =
      30 - std::max(std::ilogb(reference::findLargestMagnitude(terms)), -993);
  double columns[3] = {};
  for (double term : terms) {
    double rest = std::ldexp(term, shift);
    for (double &column : columns) {
      column += std::rint(rest);
      rest = std::ldexp(rest - std::rint(rest), 31);
    }
  }
  double total =
      std::ldexp(std::ldexp(columns[2], -31) + columns[1], -31) + columns[0];
  return std::ldexp(total / divisor, -shift);
}

double reference::sum(std::span<const double> terms, double divisor,
                      bool isWide) {
  double special = 0;
  for (double term : terms)
    special += std::isfinite(term) ? 0 : term;
  double total = special == 0 ? sumDigits(terms, divisor) : special;
  if (isWide || std::isnan(total))
    return total + 0;
  // It rounds up from a little less than halfway.
  constexpr int64_t kUnit = int64_t{1} << (DBL_MANT_DIG - FLT_MANT_DIG);
  return std::bit_cast<double>(
             (std::bit_cast<int64_t>(total) + kUnit / 2 + kUnit / 384) &
             -kUnit) +
         0;
}

static double twoToProduct(float x, float rate) {
  constexpr float kRounder = 0x1.8p23F + (DBL_MAX_EXP - FLT_MAX_EXP);
  constexpr double kUnit = std::numbers::ln2, kSquare = kUnit * kUnit;
  float twos = std::fma(x, rate, kRounder) - kRounder;
  float series = reference::polynomial(
      std::fma(x, rate, -twos),
      {0x1.0fa7d8p-7 * kSquare * kSquare * kUnit,
       0x1.573ad0p-5 * kSquare * kSquare, 0x1.555a6ep-3 * kSquare * kUnit,
       0x1.fffdc4p-2 * kSquare, 0x1.fffff6p-1 * kUnit, 1});
  return std::ldexp(double{series}, static_cast<int>(twos));
}

float reference::sumExp(std::span<const double> scores, double peak,
                        float scale, bool isWide) {
  // Halving a subnormal float rounds it.
  auto half = [&](double x) {
    return isWide ? x / 2 : static_cast<float>(x / 2);
  };
  float rate = scale * std::numbers::log2e_v<float>;
  auto rounded = static_cast<float>(peak);
  bool isNearZero =
      std::abs(rounded * rate) <= 900 && rate >= 0x1p-100F && rate <= 0x1p100F;
  std::vector<double> terms;
  for (double score : scores) {
    float power = score == peak ? 0
                                : static_cast<float>(half(score) - half(peak)) *
                                      (2 * rate);
    terms.push_back(
        isNearZero
            ? twoToProduct(std::max(static_cast<float>(score), -1000 / rate),
                           rate)
            : twoToProduct(std::max(power, -1000.F), 1));
  }
  double total = sum(terms, 1, /*isWide=*/false);
  return static_cast<float>(isNearZero ? total / twoToProduct(rounded, rate)
                                       : total);
}
