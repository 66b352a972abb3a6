// Launches any shipped program on a device, and judges the outputs.

#ifndef TOPK_TEST_SUPPORT_TRIAL_H
#define TOPK_TEST_SUPPORT_TRIAL_H

#include "Call.h"
#include "Dispatcher.h"
#include "GuardedMatrix.h"
#include "GuardedWorkspace.h"
#include "topk/Reference/SelectArguments.h"
#include "topk/topk.h"

namespace topk::test {

/// A launch whose inputs are on a device and whose answer is known, so that it
/// can be run many times. The memory around the scores holds the best score
/// there is, so a kernel that takes it for a part of a row gets a wrong result.
class Trial {
public:
  Trial(Device &device, const Case &description);
  /// A second constructor would make a case in braces ambiguous.
  static Trial ofCall(Device &device, const Call &call);
  /// For a call that has no oracle. The outputs have the names, the types and
  /// the widths of `form`'s, and may hold anything until `expect` is called.
  static Trial ofCall(Device &device, const Call &call, const Answer &form);
  void expect(std::vector<Answer> answers);

  /// Does the three steps below, and returns what `findFault` does.
  std::optional<std::string>
  run(const std::shared_ptr<Executor> &executor,
      std::optional<int32_t> capacity = std::nullopt);

  /// A matrix that is updated in place gets its contents back instead.
  void poisonOutputs();
  void launch(const std::shared_ptr<Executor> &executor,
              Stream stream = nullptr,
              std::optional<int32_t> capacity = std::nullopt);
  /// Waits for `stream`, and describes the first wrong output or stray write.
  std::optional<std::string> findFault(Stream stream = nullptr);

  /// Names the program and the shape, for a failure's message.
  std::string describe() const;

  /// Only a trial of a Case has these.
  const SelectArguments &deviceArguments() const { return onDevice; }

  /// These read the outputs that `findFault` last saw. The first output holds
  /// the indices, and a call's others come in the order of its Answer.
  Row output(size_t number, int32_t row) const;
  std::vector<int64_t> indices(int32_t row) const;
  std::vector<double> numbers(std::string_view name, int32_t row) const;
  std::vector<RowTrace> traces() const { return readTraces(trace); }

private:
  class CasePlacer;
  struct Result {
    MatrixRef onHost;
    ElementType type;
    std::string_view name;
  };

  Trial(Device &device, const std::optional<Plan> &plan, int32_t batch)
      : device(device), plan(plan), batch(batch) {}

  void addArgument(const std::string &name, topk_argument argument);
  void addMatrix(const std::string &name, ElementType type,
                 const MatrixRef &matrix);
  GuardedMatrix &
  placeInput(const std::string &name, ElementType type, int32_t rows,
             int32_t columns, const Layout &layout, Bits filler,
             const std::function<Bits(int32_t row, int32_t column)> &element);
  GuardedMatrix &placeOutput(const char *name, ElementType type,
                             int32_t columns, const Layout &layout);

  Device &device;
  ProgramName program;
  std::optional<Plan> plan;
  int32_t batch;
  /// The arguments point to their names.
  std::deque<std::string> names;
  std::vector<topk_argument> arguments;
  std::deque<GuardedMatrix> inputs;
  std::optional<DeviceBuffer> hugeScores;
  GuardedOutputs outputs;
  /// Fills the matrix that is updated in place, if there is one.
  std::function<void()> refill;
  GuardedWorkspace workspace{device};
  std::vector<Result> results;
  /// On the host.
  MatrixRef trace;
  SelectArguments onDevice;
  /// Describes how a row of the outputs differs from the oracle's.
  std::function<std::optional<std::string>(const Trial &, int32_t row)> judge;
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_TRIAL_H
