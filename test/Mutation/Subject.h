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

/// Between them, they have every method and every kind of schedule.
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
    test::Trial *trial;
    std::optional<int32_t> capacity;
    /// The probes' output, with a word for each mutant.
    std::vector<uint64_t> reached;
  };

  std::unique_ptr<LoadedKernel> load(Device &on, const std::string &text) const;
  void addRun(test::Trial &trial, std::optional<int32_t> capacity,
              LoadedKernel &probes);

  fuzz::Setup setup;
  Listing original;
  std::vector<Mutant> all;
  /// What the selector's next launch does.
  test::InterceptingDevice::Interceptor onLaunch;
  test::InterceptingDevice device;
  Selector selector;
  std::deque<test::Trial> trials;
  std::vector<Run> runs;
};

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_SUBJECT_H
