// Runs a case on a device and judges the outputs.

#ifndef TOPK_TEST_SUPPORT_TRIAL_H
#define TOPK_TEST_SUPPORT_TRIAL_H

#include "Case.h"
#include "GuardedMatrix.h"
#include "Selector.h"
#include "topk/Reference/Oracle.h"

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace topk::test {

/// A case whose inputs are on a device and whose answer is known, so that it
/// can be run many times. The memory around the scores holds the best score
/// there is, so a kernel that takes it for a part of a row gets a wrong result.
class Trial {
public:
  Trial(Device &device, const Case &description);

  /// Does the three steps below, and returns what `findFault` does.
  std::optional<std::string>
  run(Selector &selector, std::optional<int32_t> capacity = std::nullopt);

  void poisonOutputs() { outputs.poison(); }
  void launch(Selector &selector, Stream stream = nullptr,
              std::optional<int32_t> capacity = std::nullopt) const;
  /// Waits for `stream`, and describes the first wrong output or stray write.
  std::optional<std::string> findFault(Stream stream = nullptr);

  const SelectArguments &deviceArguments() const { return onDevice; }

  /// These read the outputs that `findFault` last saw.
  std::vector<int64_t> indices(int32_t row) const;
  std::vector<RowTrace> traces() const { return readTraces(onHost.trace); }

private:
  using Member = MatrixRef SelectArguments::*;

  void placeScores(const Case &description);
  void placeIntegers(const Case &description);
  void placeInput(Member member, ElementType type, int32_t rows,
                  int32_t columns,
                  const std::function<int64_t(int32_t, int32_t)> &element);
  void placeOutputs(const Case &description);
  void solve(const Case &description);
  void placeOutput(const char *name, Member member, ElementType type,
                   int32_t columns, const Layout &layout = {});

  /// The element of one of a case's lists that belongs to a row of the batch.
  template <typename T>
  const T &pick(const std::vector<T> &list, int32_t row) const {
    return list[row % distinct % list.size()];
  }

  Device &device;
  SelectOptions options;
  std::optional<Plan> plan;
  int32_t batch;
  /// The period with which the batch's results repeat.
  int32_t distinct;
  std::vector<reference::RowResult> expected;
  std::deque<GuardedMatrix> inputs;
  std::optional<DeviceBuffer> hugeScores;
  GuardedOutputs outputs;
  SelectArguments onDevice;
  /// All but the scores.
  SelectArguments onHost;
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_TRIAL_H
