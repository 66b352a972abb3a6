// Bins that suit the scores above a guess.

#ifndef TOPK_LIB_PROGRAMS_BINS_H
#define TOPK_LIB_PROGRAMS_BINS_H

#include "topk/DSL/DSL.h"

#include <cfloat>

namespace topk::programs {

inline constexpr int kBinBits = 10;
inline constexpr int kBins = 1 << kBinBits;

/// `best` and `ranking` order this many directly.
inline constexpr int kFew = 128;

/// A map to bins, highest first, that is monotone whatever the guess. Scores go
/// linearly to a depth, which is 1 at `low` and about 3/4 at `high`. The bin is
/// its fourth power, so bins are finest where candidates crowd, and reach well
/// past the best score sampled.
inline auto makeBins(const dsl::Estimate &guess, bool nanIsBest) {
  using namespace dsl;
  // Subtracting two floats' bits divides them, roughly.
  Float slope = floatFromBits(bitsOf(0.25) - bitsOf(guess.high - guess.low) +
                              bitsOf(1.0));
  Float top = fma(guess.low, slope, 1);
  Bool usable = guess.high > guess.low && slope > 0 && abs(top) <= FLT_MAX;
  Float scale = select(usable, -slope, -1), offset = select(usable, top, 1);
  return [=](Float score) {
    Float depth = fma(float32(score), scale, offset);
    depth = nanIsBest ? min(max(depth, 0), 1) : max(min(depth, 1), 0);
    Float square = depth * depth;
    // Adding 2^23 leaves the nearest integer in the low bits.
    Float bin = fma(square * (kBins - 1), square, 0x1p23);
    return asInt(bitsOf(bin) & (kBins - 1));
  };
}

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_BINS_H
