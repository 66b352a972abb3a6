// Reports how far a long emulated run has come.

#ifndef TOPK_TOOLS_PROGRESS_H
#define TOPK_TOOLS_PROGRESS_H

#include <chrono>
#include <cstdint>
#include <ostream>

namespace topk::command {

/// A callback for EmulatorOptions::progress. A short run prints nothing.
class Progress {
public:
  using Clock = std::chrono::steady_clock;

  /// A terminal gets one line that is redrawn; a log gets a line for each
  /// report.
  Progress(std::ostream &out, bool isTerminal, Clock::duration interval)
      : out(&out), isTerminal(isTerminal), interval(interval),
        nextReport(Clock::now() + interval) {}

  void operator()(int64_t done, int64_t rows) {
    bool finished = done == rows;
    if (finished ? !hasReported : Clock::now() < nextReport)
      return;
    *out << "topk: emulated " << done << " of " << rows << " rows"
         << (isTerminal && !finished ? '\r' : '\n') << std::flush;
    hasReported = true;
    nextReport = Clock::now() + interval;
  }

private:
  std::ostream *out;
  bool isTerminal;
  Clock::duration interval;
  Clock::time_point nextReport;
  bool hasReported = false;
};

} // namespace topk::command

#endif // TOPK_TOOLS_PROGRESS_H
