// Counts what the experiments have exercised.

#ifndef TOPK_TEST_COMPILERFUZZER_COVERAGE_H
#define TOPK_TEST_COMPILERFUZZER_COVERAGE_H

#include "Traits.h"

#include <array>
#include <atomic>

namespace topk::fuzz {

/// It holds no pointers, so processes can share one.
class Coverage {
public:
  /// Counts a program that gave the right results on a device.
  void add(const Experiment &experiment, const DeviceLimits &limits,
           const Executed &executed);
  /// Counts one that the compiler refused for lack of shared memory.
  void addTooLarge() { ++tooLarge; }

  /// Prints the counts, and returns whether everything was exercised.
  bool report(std::ostream &stream) const;

private:
  using Counter = std::atomic<int64_t>;
  static constexpr int kMaxTraits = 128;

  Counter programs, launches, rows, tooLarge;
  /// The highest need that the device meets.
  std::atomic<Needs> met;
  std::array<Counter, kOps> ops;
  std::array<Counter, kMaxTraits> traits;
};

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_COVERAGE_H
