// The kernels that are mutated, and the cases that are to notice.

#ifndef TOPK_TEST_MUTATION_SPECIMEN_H
#define TOPK_TEST_MUTATION_SPECIMEN_H

#include "Executor.h"
#include "Fuzzer/Experiment.h"

namespace topk::mutation {

/// One input, on a device.
class Case {
public:
  virtual ~Case() = default;

  /// Launches with a cap on the buffers, and describes what is wrong.
  virtual std::optional<std::string> run(std::optional<int32_t> capacity) = 0;
  /// The size of the first row's largest compacted set, in the last run, if the
  /// kernel has a trace.
  virtual std::optional<int32_t> candidates() const = 0;
};
using Cases = std::vector<std::unique_ptr<Case>>;

struct Specimen {
  const char *name;
  ProgramSource source;
  Schedule schedule;
  std::function<Cases(Device &, const std::shared_ptr<Executor> &)> makeCases;
};

/// What every specimen is compiled for.
DeviceLimits getLimits();

/// A few chosen cases, and `count` of the differential fuzzer's, from fixed
/// seeds.
std::vector<fuzz::Experiment> drawExperiments(const fuzz::Setup &setup,
                                              uint32_t count);

/// Each shipped program, and select under each method and kind of schedule.
std::vector<Specimen> listShippedSpecimens();
/// Small programs as a user writes them, for the ops that those leave out.
std::vector<Specimen> listOwnSpecimens();

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_SPECIMEN_H
