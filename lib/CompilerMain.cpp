// libtopk-compiler.so as a program. The runtime starts it for each request, so
// that nothing which happens to the compiler can end the runtime's host.

#include "topk/Compiler/Protocol.h"
#include "topk/topk.h"

#include "llvm/Support/ErrorHandling.h"

#include <csignal>
#include <cstdio>
#include <fstream>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace topk;
using namespace topk::protocol;

/// The runtime reads these words in the log. An abort would dump a large core.
[[noreturn]] static void exitForLackOfMemory() {
  std::fputs("out of memory\n", stderr);
  _exit(1);
}

/// These are precautions, so the work goes on if a sandbox refuses one.
static void protectTheHost() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The kernel's OOM killer would otherwise take the host, which is larger.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // A socket that the host closes would stay open through our copy.
  syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
}

static bool sendToHost(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t sent = send(STDIN_FILENO, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0)
      return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

static std::string receiveFromHost() {
  std::string bytes;
  std::array<char, 16384> buffer;
  for (ssize_t size;
       (size = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;)
    bytes.append(buffer.data(), size);
  return bytes;
}

static Reply answer(const Request &request) {
  try {
    if (const auto *source = std::get_if<Describe>(&request))
      return describeSource(*source);
    const auto &[source, options] = std::get<CompileProgram>(request);
    return CompiledProgram{describeSource(source),
                           compileSource(source, options)};
  } catch (const std::exception &error) {
    return error.what();
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the runtime reports the log.
int main() {
  std::set_new_handler(exitForLackOfMemory);
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { exitForLackOfMemory(); });
  protectTheHost();

  // This fails if the host died before we asked to die with it.
  if (!sendToHost(std::string(kGreeting) + topk_version() + '\n')) {
    std::fputs("only libtopk.so can run this library\n", stderr);
    return 1;
  }
  // Otherwise `top` and the kernel's log would name the dynamic loader.
  prctl(PR_SET_NAME, "topk-compiler");
  std::optional<Request> request = decode<Request>(receiveFromHost());
  if (!request)
    return 1;
  // The runtime waits for our end, and LLVM's destructors would delay it.
  _exit(sendToHost(encode(answer(*request))) ? 0 : 1);
}
