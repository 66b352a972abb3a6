// The language's sums of floats, by their definitions in docs/architecture.md.

#ifndef TOPK_TEST_REFERENCE_SUMS_H
#define TOPK_TEST_REFERENCE_SUMS_H

#include <span>

namespace topk::reference {

double findLargestMagnitude(std::span<const double> terms);

/// The result has the precision of a 32-bit float unless it `isWide`.
double sum(std::span<const double> terms, double divisor, bool isWide);

/// The total of `sumExp`. `peak` is the highest score, and none is NaN.
/// `isWide` tells whether the scores are 64-bit floats.
float sumExp(std::span<const double> scores, double peak, float scale = 1,
             bool isWide = false);

} // namespace topk::reference

#endif // TOPK_TEST_REFERENCE_SUMS_H
