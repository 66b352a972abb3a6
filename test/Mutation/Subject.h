// A kernel to mutate, with the cases that are to notice.

#ifndef TOPK_TEST_MUTATION_SUBJECT_H
#define TOPK_TEST_MUTATION_SUBJECT_H

#include "Fuzzer/Setup.h"
#include "Mutant.h"
#include "Support/InterceptingDevice.h"
#include "Support/Trial.h"

#include <deque>

namespace topk::mutation {

struct NamedSetup {
  const char *name;
  fuzz::Setup setup;
};

/// Between them, they have every method, every kind of schedule, and tables.
std::vector<NamedSetup> listSetups();

/// The kernel at Stage::Simt, with its locations.
std::string printKernel(const fuzz::Setup &setup);

class Subject {
public:
  /// Runs the unchanged kernel on every case, and throws if one fails.
  explicit Subject(const fuzz::Setup &setup);

  const Listing &listing() const { return original; }
  llvm::ArrayRef<Mutant> mutants() const { return all; }
  size_t countRuns() const { return runs.size(); }

  /// Whether some case comes to a point at which the mutant differs.
  bool reaches(size_t mutant) const;
  /// Runs the mutant on those cases, and returns the first fault. It may hang.
  std::optional<std::string> attack(size_t mutant);

private:
  struct Run {
    /// Launches, and returns the fault.
    std::function<std::optional<std::string>()> judge;
    /// The probes' output, with a word for each mutant.
    std::vector<int32_t> reached;
  };

  std::unique_ptr<LoadedKernel> load(Device &on, const std::string &text) const;
  void addRuns(test::Trial &trial, LoadedKernel &probes);
  void addRun(Run run, LoadedKernel &probes);

  fuzz::Setup setup;
  Listing original;
  std::vector<Mutant> all;
  /// What the next launch does.
  test::InterceptingDevice::Interceptor onLaunch;
  test::InterceptingDevice device;
  std::shared_ptr<Executor> executor;
  std::deque<test::Trial> trials;
  std::vector<Run> runs;
};

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_SUBJECT_H
