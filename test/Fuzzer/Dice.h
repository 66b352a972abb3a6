// Random choices.

#ifndef TOPK_TEST_FUZZER_DICE_H
#define TOPK_TEST_FUZZER_DICE_H

#include "Support/Rows.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace topk::fuzz {

class Dice {
public:
  /// Each list of numbers starts a stream of its own, so that a case can be
  /// drawn again without those before it.
  Dice(std::initializer_list<uint32_t> numbers) {
    std::seed_seq seeds(numbers);
    engine.seed(seeds);
  }

  bool oneIn(int n) { return engine() % n == 0; }

  /// Both ends are included, here and below.
  int32_t between(int32_t low, int32_t high) {
    return low + static_cast<int32_t>(engine() % (high - low + 1));
  }

  /// Every order of magnitude is about as likely as any other.
  int32_t scaleFree(int32_t low, int32_t high) {
    auto bits =
        between(std::bit_width<uint32_t>(low), std::bit_width<uint32_t>(high));
    return between(std::max(low, (1 << bits) / 2),
                   std::min(high, (1 << bits) - 1));
  }

  int32_t near(int32_t value) { return value + between(-1, 1); }

  template <typename Range>
  auto pick(const Range &range) {
    return std::data(range)[engine() % std::size(range)];
  }
  template <typename T>
  T pick(std::initializer_list<T> list) {
    return pick<std::initializer_list<T>>(list);
  }

  test::Random engine;
};

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_DICE_H
