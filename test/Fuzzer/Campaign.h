// Runs kernels and their cases, and reports those that fail.

#ifndef TOPK_TEST_FUZZER_CAMPAIGN_H
#define TOPK_TEST_FUZZER_CAMPAIGN_H

#include "Tally.h"

#include <chrono>

namespace topk::fuzz {

struct FuzzSettings {
  uint32_t seed;
  /// Some of kProgramNames, which take turns.
  std::vector<std::string> programs;
  /// The limits of the GPU or the CPU to run on. Without them, the emulator runs.
  std::optional<DeviceLimits> hardware;
  Budget budget;
  /// Hides each row's last score from the kernels, which a run must notice.
  bool plantFault;
  bool verbose;
  /// The command that gives these settings, but for the programs.
  std::string command;
};

/// Which case to draw, and how to shrink it.
struct CaseName {
  std::string program;
  uint32_t kernel = 0, number = 0;
  std::string steps;

  /// Both use the form KERNEL:CASE[:STEPS].
  static CaseName parse(const std::string &program, llvm::StringRef text);
  std::string str() const;
};

struct Extent {
  /// The run ends after this many kernels of each program or this long,
  /// whichever comes first.
  uint32_t kernels;
  std::chrono::seconds duration;
  unsigned jobs;
};

/// These return whether every case passed. They stop at the first that does
/// not, and end the process if one hangs.
bool runCampaign(const FuzzSettings &settings, const Extent &extent,
                 Tally &tally);
bool replay(const FuzzSettings &settings, const CaseName &name);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_CAMPAIGN_H
