// The functions of include/topk/DSL/Math.h, restated for the host.

#ifndef TOPK_TEST_REFERENCE_MATH_H
#define TOPK_TEST_REFERENCE_MATH_H

#include <array>
#include <cstdint>

namespace topk::reference {

/// It has the bits that a kernel gets, which those of std::exp need not be.
float exp(float x);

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
