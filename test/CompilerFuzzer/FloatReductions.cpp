// Checks the definitions of the reductions of floats against their error
// bounds.

#include "FloatReductions.h"

#include "Reference/Math.h"
#include "Reference/Sums.h"

#include <algorithm>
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

static float logSumExp(const Doubles &scores) {
  double peak = findExtreme(scores, /*highest=*/true);
  auto rounded = static_cast<float>(peak);
  if (!std::isfinite(rounded))
    return rounded;
  return rounded + reference::log(reference::sumExp(scores, peak));
}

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

static double checkedSumExp(const Doubles &scores, Type type, double scale) {
  double peak = findExtreme(scores, /*highest=*/true);
  if (scores.empty() || std::isnan(peak))
    return 0;
  float total = reference::sumExp(scores, peak, static_cast<float>(scale),
                                  type.bits > 32);
  if (type.bits > 32)
    return total;
  long double exact = 0;
  for (double score : scores)
    exact += score == peak ? 1 : std::exp((score - peak) * scale);
  return requireNear(Op::SumExp, total, exact, 0, 4e-6 * exact);
}

static double checkedSum(Op op, const Doubles &scores, bool isWide) {
  auto count = static_cast<double>(scores.size());
  double divisor = op == Op::Mean ? count : 1;
  double result = reference::sum(scores, divisor, isWide);
  long double exact = sumPrecisely(scores) / divisor;
  long double slack =
      0x1p-82L * reference::findLargestMagnitude(scores) * count / divisor;
  if (isWide)
    return requireNear(op, result, exact, 2, slack);
  // A mean that is subnormal is rounded a second time.
  return requireNear(op, static_cast<float>(result), exact, 0.51,
                     slack + (op == Op::Mean ? FLT_TRUE_MIN / 2.L : 0));
}

double fuzz::reduceFloats(Op op, const Doubles &scores, Type type,
                          double scale) {
  if (op == Op::SumExp)
    return checkedSumExp(scores, type, scale);
  if (op == Op::Minimum || op == Op::Maximum)
    return findExtreme(scores, op == Op::Maximum);
  return op == Op::LogSumExp ? checkedLogSumExp(scores)
                             : checkedSum(op, scores, type.bits == 64);
}
