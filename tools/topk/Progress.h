// Shows what long work is doing, and how far it has come.

#ifndef TOPK_TOOLS_PROGRESS_H
#define TOPK_TOOLS_PROGRESS_H

#include <chrono>
#include <future>
#include <iostream>
#include <mutex>
#include <string>
#include <unistd.h>

namespace topk::command {

/// Reports on the work that is done while it lives. It has a thread of its own,
/// so work that cannot count its steps, such as one long row, is shown too.
/// Work that ends within the interval prints nothing.
///
/// A terminal gets one line with the time so far, which is redrawn and at last
/// erased. A log gets a line only when the status has changed.
class Progress {
public:
  using Clock = std::chrono::steady_clock;

  explicit Progress(std::string status)
      : Progress(std::move(status), std::cerr, isatty(STDERR_FILENO),
                 std::chrono::seconds(isatty(STDERR_FILENO) ? 1 : 2)) {}

  Progress(std::string status, std::ostream &out, bool isTerminal,
           Clock::duration interval)
      : out(out), isTerminal(isTerminal), status(std::move(status)) {
    auto tick = [this, interval, ended = end.get_future()] {
      while (ended.wait_for(interval) == std::future_status::timeout)
        report();
    };
    // With both policies, a thread that cannot be started is no error.
    ticker =
        std::async(std::launch::async | std::launch::deferred, std::move(tick));
  }

  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;

  ~Progress() {
    end.set_value();
    ticker.wait();
    if (hasReported && isTerminal)
      out << kEraseToEnd << std::flush;
    else if (hasReported)
      report();
  }

  /// Any thread may call this.
  void update(std::string newStatus) {
    std::scoped_lock lock(mutex);
    status = std::move(newStatus);
    hasChanged = true;
  }

private:
  static constexpr const char *kEraseToEnd = "\x1B[K";

  void report() {
    std::scoped_lock lock(mutex);
    if (!isTerminal && !hasChanged)
      return;
    std::string line = "topk: " + status;
    if (isTerminal)
      line += " (" +
              std::to_string((Clock::now() - start) / std::chrono::seconds(1)) +
              " s)" + kEraseToEnd;
    out << line + (isTerminal ? '\r' : '\n') << std::flush;
    hasChanged = false;
    hasReported = true;
  }

  std::ostream &out;
  bool isTerminal;
  Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::string status;
  bool hasChanged = false;
  bool hasReported = false;
  std::promise<void> end;
  std::future<void> ticker;
};

} // namespace topk::command

#endif // TOPK_TOOLS_PROGRESS_H
