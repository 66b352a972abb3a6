#include "Capacities.h"

#include <bit>
#include <cmath>

using namespace topk;

int topk::capacityClass(int64_t entries, int least, int most) {
  auto rounded = std::bit_ceil<uint64_t>(std::max<int64_t>(entries, least));
  return static_cast<int>(std::min<uint64_t>(rounded, most));
}

int topk::coarseClass(int32_t entries) {
  int rounded = capacityClass(entries, 64, kMostSortCapacity);
  bool isPowerOf4 = std::countr_zero<unsigned>(rounded) % 2 == 0;
  return std::min(isPowerOf4 ? rounded : 2 * rounded, kMostSortCapacity);
}

int64_t topk::countGuessed(const Choice &choice, const Shape &shape) {
  // The samples that beat the guess follow a Poisson law, so their spread adds
  // most where they are few.
  double perSample = static_cast<double>(shape.columns) / choice.threads;
  double likely = shape.k + 8 * std::sqrt(shape.k * perSample) + 14 * perSample;
  return std::min<int64_t>(shape.columns, static_cast<int64_t>(likely));
}

int64_t topk::countGuessedIfIndependent(Choice choice, const Shape &shape) {
  // Each thread samples a vector, of four scores or more. The guess may be made
  // for a k that is a quarter larger, since its table has four steps an octave.
  choice.threads *= 4;
  return std::min<int64_t>(shape.columns,
                           countGuessed(choice, shape) + shape.k / 4);
}

int topk::guessCapacity(const Choice &choice, const Shape &shape, int least,
                        int most) {
  return capacityClass(countGuessed(choice, shape), least, most);
}

int topk::bracketCapacity(const Choice &choice, const Shape &shape, int most) {
  double draws = kBracketDrawsPerThread * choice.threads;
  double share =
      std::min(static_cast<double>(shape.k) / std::max(shape.columns, 1), 0.5);
  double likely = (kBracketWidth * std::sqrt(draws * share * (1 - share)) +
                   kBracketExtraPlaces) /
                  draws;
  // A program may have several brackets, so a finer class is worth its kernels.
  auto entries = static_cast<int64_t>(likely * shape.columns);
  int whole = capacityClass(entries, 4096, most);
  return entries <= whole / 4 * 3 ? whole / 4 * 3 : whole;
}
