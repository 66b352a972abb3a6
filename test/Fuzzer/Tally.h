// Counts what a run has covered.

#ifndef TOPK_TEST_FUZZER_TALLY_H
#define TOPK_TEST_FUZZER_TALLY_H

#include "Experiment.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

#include <map>
#include <mutex>
#include <set>
#include <tuple>

namespace topk::fuzz {

/// Any number of threads may add to it.
class Tally {
public:
  /// A run is not blamed for lacking what its hardware, if it has any, cannot do.
  Tally(llvm::ArrayRef<std::string> programs, const std::optional<DeviceLimits> &hardware);

  void addKernel();
  /// The traces are those of the case's launches, one after the other.
  void addCase(const Setup &setup, const Experiment &experiment,
               llvm::ArrayRef<RowTrace> traces);

  void print(llvm::raw_ostream &stream) const;
  std::vector<std::string> findUnreached() const;

private:
  mutable std::mutex mutex;
  int64_t kernels = 0, cases = 0, rows = 0;
  std::set<std::tuple<int32_t, int32_t, int32_t>> shapes;
  /// Rows by program and feature. Those that a run must reach are there from
  /// the start.
  std::map<std::string, int64_t> features;
};

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_TALLY_H
