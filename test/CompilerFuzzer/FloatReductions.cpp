// A sum is computed by its definition, in docs/architecture.md. A kernel nearly
// always takes a shortcut, which must give the same bits.

#include "FloatReductions.h"

#include "Functions.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <sstream>
#include <stdexcept>

using namespace topk;
using namespace topk::fuzz;

using Doubles = std::vector<double>;

static double findExtreme(const Doubles &scores, bool highest) {
  double extreme = highest ? -INFINITY : INFINITY;
  for (double score : scores)
    if (std::isnan(score) || (highest ? score > extreme : score < extreme))
      extreme = score;
  return extreme + 0;
}

static double findLargestMagnitude(const Doubles &scores) {
  double peak = 0;
  for (double score : scores)
    peak = std::max(peak, std::abs(score));
  return peak;
}

//===----------------------------------------------------------------------===//
// The definitions
//===----------------------------------------------------------------------===//

/// Scales the terms until the largest has 31 bits before the point, and adds
/// them as numbers of three digits in base 2^31.
static double sumDigits(const Doubles &terms, double divisor) {
  int shift = 30 - std::max(std::ilogb(findLargestMagnitude(terms)), -993);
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

/// The result has the precision of a 32-bit float unless it `isWide`.
static double sum(const Doubles &terms, double divisor, bool isWide) {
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

static float logSumExp(const Doubles &scores) {
  double peak = findExtreme(scores, /*highest=*/true);
  auto rounded = static_cast<float>(peak);
  if (!std::isfinite(rounded))
    return rounded;
  bool isNearZero = std::abs(peak) <= 600;
  Doubles terms;
  for (double score : scores)
    terms.push_back(
        wideExp(static_cast<float>(isNearZero ? score : score - peak)));
  double total = sum(terms, 1, /*isWide=*/false);
  return rounded + static_cast<float>(computeFunction(
                       Op::Log, isNearZero ? total / wideExp(rounded) : total));
}

//===----------------------------------------------------------------------===//
// The error bounds
//===----------------------------------------------------------------------===//

/// Neumaier's sum, which has about twice the precision of its type.
static long double sumPrecisely(const Doubles &terms) {
  long double total = 0, lost = 0;
  for (long double term : terms) {
    long double next = total + term;
    lost += std::abs(total) >= std::abs(term) ? total - next + term
                                              : term - next + total;
    total = next;
  }
  return total + lost;
}

/// Allows an error of so many `units` in the last place, plus `slack`.
template <typename Real>
static Real requireNear(Op op, Real result, long double exact, double units,
                        long double slack) {
  using Limits = std::numeric_limits<Real>;
  if (!std::isfinite(static_cast<Real>(exact)))
    return result;
  int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  long double unit = std::ldexp(1.L, exponent - Limits::digits + 1);
  long double reached =
      std::isinf(result) ? std::copysign(Limits::max() + unit, result) : result;
  if (std::abs(reached - exact) <= units * unit + slack)
    return result;
  std::ostringstream text;
  text << nameOf(op) << " is defined as " << std::hexfloat << result
       << ", which is too far from " << exact;
  throw std::logic_error(text.str());
}

static double checkedLogSumExp(const Doubles &scores) {
  double peak = findExtreme(scores, /*highest=*/true);
  long double total = 0;
  for (double score : scores)
    total += std::exp(score - peak);
  return requireNear(Op::LogSumExp, logSumExp(scores), peak + std::log(total),
                     2, 2e-6);
}

static double checkedSum(Op op, const Doubles &scores, bool isWide) {
  auto count = static_cast<double>(scores.size());
  double divisor = op == Op::Mean ? count : 1;
  double result = sum(scores, divisor, isWide);
  long double exact = sumPrecisely(scores) / divisor;
  long double slack = 0x1p-82L * findLargestMagnitude(scores) * count / divisor;
  if (isWide)
    return requireNear(op, result, exact, 2, slack);
  // A mean that is subnormal is rounded a second time.
  return requireNear(op, static_cast<float>(result), exact, 0.51,
                     slack + (op == Op::Mean ? FLT_TRUE_MIN / 2.L : 0));
}

double fuzz::reduceFloats(Op op, const Doubles &scores, Type type) {
  if (op == Op::Minimum || op == Op::Maximum)
    return findExtreme(scores, op == Op::Maximum);
  return op == Op::LogSumExp ? checkedLogSumExp(scores)
                             : checkedSum(op, scores, type.bits == 64);
}
