// Runs a call on a device and judges the outputs.

#ifndef TOPK_TEST_SUPPORT_CALLTRIAL_H
#define TOPK_TEST_SUPPORT_CALLTRIAL_H

#include "Call.h"
#include "GuardedMatrix.h"
#include "ProgramRunner.h"

namespace topk::test {

/// What a Trial is to a Case.
class CallTrial {
public:
  CallTrial(Device &device, Call description);

  /// Describes the first wrong output or stray write. `runner` has the call's
  /// program.
  std::optional<std::string>
  run(ProgramRunner &runner, std::optional<int32_t> capacity = std::nullopt);

  /// These read the outputs of the last run, in the order of an Answer's.
  std::vector<int64_t> indices(int32_t row) const;
  Row output(size_t number, int32_t row) const;
  std::vector<RowTrace> traces() const { return readTraces(trace); }

private:
  void placeInput(const char *name, const std::vector<Row> &rows,
                  const Layout &layout, Bits filler);
  MatrixRef placeOutput(const char *name, ElementType type, int32_t columns,
                        const Layout &layout);
  std::optional<std::string> compare(int32_t row) const;

  Device &device;
  Call call;
  std::vector<Answer> answers;
  std::deque<GuardedMatrix> inputs;
  GuardedOutputs outputs;
  std::vector<topk_argument> arguments;
  /// On the host.
  std::vector<MatrixRef> results;
  MatrixRef trace;
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_CALLTRIAL_H
