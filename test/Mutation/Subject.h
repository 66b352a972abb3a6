// Runs a specimen's mutants on its cases.

#ifndef TOPK_TEST_MUTATION_SUBJECT_H
#define TOPK_TEST_MUTATION_SUBJECT_H

#include "Mutant.h"
#include "Specimen.h"
#include "Support/InterceptingDevice.h"

namespace topk::mutation {

/// The kernel at Stage::Simt, with its locations.
Binary printKernel(const Specimen &specimen);

class Subject {
public:
  /// Runs the unchanged kernel on every case, and throws if one fails.
  explicit Subject(const Specimen &specimen);

  const Specimen &specimen;

  const Listing &listing() const { return original; }
  llvm::ArrayRef<Mutant> mutants() const { return all; }
  size_t countRuns() const { return runs.size(); }

  /// Whether some case comes to a point at which the mutant differs.
  bool reaches(size_t mutant) const;
  /// Runs the mutant on those cases, and returns the first fault. It may hang.
  std::optional<std::string> attack(size_t mutant);

private:
  struct Run {
    Case *input;
    std::optional<int32_t> capacity;
    /// Whether the workspace is cut down to one group of slots.
    bool hasFewSlots = false;
    /// The probes' output, with a word for each mutant.
    std::vector<int32_t> reached;
  };

  Subject(const Specimen &specimen, const Binary &printed);

  /// Hands the run's launch to `launch`, and describes what is wrong.
  std::optional<std::string>
  judge(const Run &run, const test::InterceptingDevice::Interceptor &launch);
  std::unique_ptr<LoadedKernel> load(Device &on, const std::string &text) const;
  void addRuns(Case &input, LoadedKernel &probes);
  void addRun(Run run, LoadedKernel &probes);

  WorkspaceSize workspace;
  Listing original;
  std::vector<Mutant> all;
  /// What the next launch does.
  test::InterceptingDevice::Interceptor onLaunch = &LoadedKernel::launch;
  test::InterceptingDevice device;
  Cases cases;
  std::vector<Run> runs;
};

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_SUBJECT_H
