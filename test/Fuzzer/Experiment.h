// Draws the inputs for a kernel.

#ifndef TOPK_TEST_FUZZER_EXPERIMENT_H
#define TOPK_TEST_FUZZER_EXPERIMENT_H

#include "Setup.h"
#include "Support/Misleading.h"
#include "Support/Trial.h"

namespace topk::fuzz {

/// A grid gives several blocks to a window that is about this long, or longer.
inline constexpr int32_t kLongWindow = 1 << 17;

/// Bounds the work, in units of what one score costs to draw and to judge.
struct Budget {
  int32_t perThread, perSortedResult, perCase;
  /// A case of one row may cost more.
  int32_t mostPerCase;
  /// Select has the most paths, so its kernels get more than the others'.
  int32_t mostPerSelection, mostPerKernel;
  int32_t mostRows, mostColumns;
  /// The most threads that a grid asks for on one row.
  int32_t mostGridThreads;

  int32_t costOfResult(const SelectOptions &options) const {
    return options.order == Order::Any ? 1 : perSortedResult;
  }
  int64_t costOfRow(const SelectOptions &options, const Plan &plan,
                    int32_t columns, int32_t k) const {
    int threads = plan.schedule.threads;
    // Above its capacity, a network reads the row once for each result.
    if (plan.schedule.method == SelectMethod::Network)
      return columns + int64_t{columns} * k / 8 + threads * perThread + 1;
    // Even one warp has a whole histogram to clear and to scan.
    threads = std::max(threads, 128) * plan.clusterSize;
    return columns + k * costOfResult(options) + threads * perThread;
  }
};

struct Experiment {
  /// It has a plan, and lists every row and bound of its batch.
  std::variant<test::Case, test::Call> input;
  /// For each row, whether it was built to mislead the sample, and how.
  std::vector<std::optional<test::Bias>> biases;
  /// Chooses the cap on the buffers for a second launch.
  uint32_t capacitySeed;

  Shape shape() const;
  const Plan &plan() const;
  std::string describe() const;
  /// Not for a sharded call, which is more than one launch.
  test::Trial placeOn(Device &device) const;
};

test::Layout drawLayout(int32_t columns, int64_t columnStride, Dice &dice);

Experiment drawExperiment(const Setup &setup, const Budget &budget, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_EXPERIMENT_H
