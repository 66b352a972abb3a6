// The compiler's process: its deaths, and hosts that make running it hard.

#include "Compilers.h"
#include "MockTest.h"

#include <future>
#include <iostream>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

using namespace topk;
using namespace topk::test;
using testing::ExitedWithCode;

namespace {

class Compiler : public MockTest {
protected:
  // A host of its own is a new program, since CUDA does not survive a fork.
  Compiler() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static Selection uncached(const char *device = nullptr) {
    return Selection(Runtime({.device = device, .cache_bytes = -1}));
  }

  /// Prepares, and sends the compiler some signals while it is at work.
  static void prepareWith(const Selection &selection,
                          std::initializer_list<int> signals) {
    auto sender = std::async(std::launch::async, [&] {
      pid_t compiler = stopCompiler();
      EXPECT_EQ(readProcess(compiler, "oom_score_adj"), 1000);
      rlimit noCore{};
      prlimit(compiler, RLIMIT_CORE, &noCore, nullptr);
      for (int signal : signals)
        kill(compiler, signal);
      kill(compiler, SIGCONT);
    });
    selection.prepare(kOneLongRow);
    sender.get();
  }
};

TEST_F(Compiler, ItsDeathIsAnErrorOfOneCall) {
  Selection selection = uncached();
  EXPECT_THAT([&] { prepareWith(selection, {SIGKILL}); },
              givesStatus(TOPK_ERROR_OUT_OF_MEMORY, "compiler was killed"));
  EXPECT_THAT([&] { prepareWith(selection, {SIGABRT}); },
              givesStatus(TOPK_ERROR_COMPILATION, "crashed: signal 6"));
  selection.launch(argsFor());
  EXPECT_EQ(thread.launches, 1);
  EXPECT_EQ(findChild(), 0) << "a child was not reaped";
}

TEST_F(Compiler, SignalsForTheHostsGroupLeaveItAlone) {
  EXPECT_NO_THROW(prepareWith(uncached(), {SIGINT, SIGQUIT, SIGHUP, SIGTERM}));
}

TEST_F(Compiler, AHostMayIgnoreItsChildren) {
  auto *before = std::signal(SIGCHLD, SIG_IGN);
  Selection selection = uncached();
  EXPECT_THAT([&] { prepareWith(selection, {SIGKILL}); },
              givesStatus(TOPK_ERROR_OUT_OF_MEMORY, "compiler was killed"));
  EXPECT_NO_THROW(selection.launch(argsFor()));
  std::signal(SIGCHLD, before);
}

TEST_F(Compiler, AHostMayHaveNoStandardStreams) {
  auto serve = [] {
    for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      close(stream);
    uncached().launch(argsFor());
    std::_Exit(0);
  };
  EXPECT_EXIT(serve(), ExitedWithCode(0), "");
}

/// Prepares under a limit on memory that rises until it is enough, and exits.
[[noreturn]] void prepareUnderEveryLimit(const char *device) {
  constexpr rlim_t kStep = 2 << 20;
  // The request is too large for a socket's buffer, so a compiler that dies
  // before it has read it must not raise SIGPIPE.
  std::ifstream file(TOPK_TEST_INPUTS "/list_high.mlir");
  std::string text(std::istreambuf_iterator(file), {});
  for (int line = 0; line < 4000; ++line)
    text += "// " + std::string(70, '-') + '\n';
  bool isPrepared = false;
  {
    // Once the kernel is cached, only its loading is tried again.
    TemporaryFolder cache;
    Runtime runtime({.device = device, .cache_dir = cache.path.c_str()});
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = readProcess(getpid(), "status", "VmSize:") * 1024;
    for (int step = 0; step < 200 && !isPrepared; ++step) {
      limit.rlim_cur += kStep;
      setrlimit(RLIMIT_AS, &limit);
      try {
        Kernel::load(runtime, text).prepare(kOneLongRow);
        isPrepared = true;
      } catch (const StatusError &error) {
        std::cerr << error.status() << ": " << error.what() << '\n';
        if (error.status() != TOPK_ERROR_OUT_OF_MEMORY &&
            error.status() != TOPK_ERROR_COMPILATION)
          break;
      }
    }
  }
  std::_Exit(isPrepared ? 0 : 1);
}

TEST_F(Compiler, NoLimitOnMemoryEndsTheHost) {
  EXPECT_EXIT(prepareUnderEveryLimit("cuda"), ExitedWithCode(0),
              "9: the topk compiler ran out of memory.*"
              "9: the saved program list_high for .*ran out of memory");
  EXPECT_EXIT(prepareUnderEveryLimit("emulator"), ExitedWithCode(0),
              "9: .*the emulator cannot allocate");
}

TEST_F(Compiler, ItEndsWithItsHost) {
  // The orphan then becomes our child, whose end we can see.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t host = fork();
  if (host == 0) {
    uncached("emulator").prepare(kOneLongRow);
    std::_Exit(0);
  }
  pid_t compiler = stopCompiler(host);
  kill(host, SIGKILL);
  waitpid(host, nullptr, 0);
  EXPECT_NO_THROW(
      await([&] { return waitpid(compiler, nullptr, WNOHANG) == compiler; }));
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

} // namespace
