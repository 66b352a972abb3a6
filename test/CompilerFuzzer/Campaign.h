// Conducts many experiments, and reports on them.

#ifndef TOPK_TEST_COMPILERFUZZER_CAMPAIGN_H
#define TOPK_TEST_COMPILERFUZZER_CAMPAIGN_H

#include <cstdint>
#include <optional>
#include <string>

namespace topk::fuzz {

struct Campaign {
  /// How this program was started, for the command that replays a failure.
  std::string command;
  /// "emulator", "cpu" or "cuda".
  std::string device = "emulator";
  /// The seed of the first experiment. Each later one takes the next.
  uint32_t seed = 1;
  uint32_t programs = UINT32_MAX;
  int seconds = INT32_MAX;
  int shrinkSeconds = 60;
  int jobs = 1;
  bool needsCoverage = true;
  bool isDryRun = false;
  bool plantFault = false;
  /// The GPU for which to print a shrunk failure's PTX, or in a dry run each
  /// program's.
  std::optional<int> ptxArchitecture;

  /// Prints a report, and returns whether all was well.
  bool run() const;
};

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_CAMPAIGN_H
