// Finds the compiler's processes, so that a test can stop or kill them.

#ifndef TOPK_TEST_RUNTIME_COMPILERS_H
#define TOPK_TEST_RUNTIME_COMPILERS_H

#include "topk/topk.h"

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <thread>
#include <unistd.h>

namespace topk::test {

/// One shape, whose kernel takes long enough to compile to be caught at it.
inline constexpr topk_shapes kOneLongRow{0, 1, 1, 100000, 100000, 8, 8};

/// Waits until a condition holds, and throws if that takes too long.
inline void await(const std::function<bool()> &condition) {
  using namespace std::chrono;
  for (auto deadline = steady_clock::now() + 20s; !condition();
       std::this_thread::sleep_for(1ms))
    if (steady_clock::now() > deadline)
      throw std::runtime_error("a condition never came to hold");
}

/// A number from one of a process's files in /proc, or -1. `label` precedes it.
inline long readProcess(pid_t process, const std::string &file,
                        const std::string &label = "") {
  std::ifstream in("/proc/" + std::to_string(process) + '/' + file);
  for (std::string word; word != label && in >> word;) {
  }
  long number = 0;
  return in >> number ? number : -1;
}

/// A child of `host`, alive or not yet reaped, or else 0.
inline pid_t findChild(pid_t host = getpid()) {
  for (const auto &entry : std::filesystem::directory_iterator("/proc")) {
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    pid_t process = std::atoi(entry.path().filename().c_str());
    if (process != 0 && readProcess(process, "status", "PPid:") == host)
      return process;
  }
  return 0;
}

/// A child of `host` that has started up as the compiler, or else 0.
inline pid_t findCompiler(pid_t host = getpid()) {
  pid_t child = findChild(host);
  std::string name;
  std::ifstream("/proc/" + std::to_string(child) + "/comm") >> name;
  return name == "topk-compiler" ? child : 0;
}

/// Waits until `host` has a compiler at work, and stops that, which makes its
/// compilation last for ever.
inline pid_t stopCompiler(pid_t host = getpid()) {
  pid_t compiler = 0;
  await([&] { return (compiler = findCompiler(host)) != 0; });
  kill(compiler, SIGSTOP);
  return compiler;
}

} // namespace topk::test

#endif // TOPK_TEST_RUNTIME_COMPILERS_H
