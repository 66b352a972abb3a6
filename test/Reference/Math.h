// The functions of include/topk/DSL/Math.h, restated for the host.

#ifndef TOPK_TEST_REFERENCE_MATH_H
#define TOPK_TEST_REFERENCE_MATH_H

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

namespace topk::reference {

template <typename Real>
Real polynomial(Real x, std::initializer_list<double> terms) {
  Real total = 0;
  for (double term : terms)
    total = std::fma(total, x, static_cast<Real>(term));
  return total;
}

/// Writes a positive x as 2^power times a number from `low` up to twice that.
template <typename Real>
std::pair<Real, Real> splitNearOne(Real x, Real low) {
  int power = 0;
  Real fraction = std::frexp(x, &power);
  if (fraction < low)
    return {static_cast<Real>(power - 1), 2 * fraction};
  return {static_cast<Real>(power), fraction};
}

// These have the bits that a kernel gets, which those of <cmath> need not be.
float exp(float x);
float log(float x, bool isBinary = false);
float log1p(float x);
float sigmoid(float x);
float sqrt(float x);
float tanh(float x);

/// Philox4x32-10.
std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter,
                               std::array<uint32_t, 2> key);

/// The first two words, low first, for a key and the two halves of a counter,
/// all given in that way.
uint64_t randomBits(uint64_t seed, uint64_t offset, uint64_t stream = 0);

/// A probability of 1, in the fixed point in which probabilities are summed.
inline constexpr int64_t kUnitWeight = int64_t{1} << 30;

/// Rounds a probability to that fixed point. NaN gives 0.
int64_t toWeight(float probability);

} // namespace topk::reference

#endif // TOPK_TEST_REFERENCE_MATH_H
