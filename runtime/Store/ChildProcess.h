// Runs a program from inside somebody else's process, whatever that process
// does with its signals and its standard streams.

#ifndef TOPK_RUNTIME_CHILDPROCESS_H
#define TOPK_RUNTIME_CHILDPROCESS_H

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace topk {

struct ChildOutcome {
  /// What it wrote back to its standard input, which is a socket.
  std::string reply;
  /// What it wrote to its standard output and error.
  std::string log;
  /// As from waitpid. There is none if the host ignores SIGCHLD, or has reaped
  /// the child itself.
  std::optional<int> status;
};

/// Sends `request` to the program's standard input, and waits for it to end.
/// Throws std::system_error if a system call fails. If the job is cancelled,
/// this kills the program.
ChildOutcome runChild(std::vector<std::string> command,
                      std::string_view request);

} // namespace topk

#endif // TOPK_RUNTIME_CHILDPROCESS_H
