// Runs work in a process of its own, so that a crash or a hang is a failure
// like any other, and so that a GPU's lost context ends with it.

#ifndef TOPK_TEST_COMPILERFUZZER_PROCESS_H
#define TOPK_TEST_COMPILERFUZZER_PROCESS_H

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace topk::fuzz {

/// An object that later processes share with this one.
template <typename T>
std::shared_ptr<T> makeShared() {
  void *memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "mmap");
  return {new (memory) T(), [](T *object) { munmap(object, sizeof(T)); }};
}

class Process {
public:
  using Failure = std::optional<std::string>;

  /// Starts `work`, which can set an alarm to limit its time.
  explicit Process(const std::function<Failure()> &work) {
    std::cout.flush();
    id = fork();
    if (id < 0)
      throw std::system_error(errno, std::generic_category(), "fork");
    if (id == 0)
      runChild(work);
  }

  /// Waits until any process has ended, and returns whether it is this one.
  bool endsNext() const {
    siginfo_t ended{};
    waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT);
    return ended.si_pid == id;
  }

  Failure wait() const {
    int status = 0;
    waitpid(id, &status, 0);
    if (WIFSIGNALED(status))
      return WTERMSIG(status) == SIGALRM
                 ? "hang: the time limit passed"
                 : std::string("crash: ") + strsignal(WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
      return "crash: exit status " + std::to_string(WEXITSTATUS(status));
    return message->front() ? Failure(message->data()) : std::nullopt;
  }

private:
  [[noreturn]] void runChild(const std::function<Failure()> &work) const {
    Failure failure;
    try {
      failure = work();
    } catch (const std::exception &error) {
      failure = std::string("error: ") + error.what();
    }
    failure.value_or("").copy(message->data(), message->size() - 1);
    _exit(0);
  }

  using Message = std::array<char, 4096>;
  std::shared_ptr<Message> message = makeShared<Message>();
  pid_t id;
};

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_PROCESS_H
