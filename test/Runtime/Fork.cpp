// Forking while other threads are inside topk.

#include "Compilers.h"
#include "MockTest.h"

#include <future>
#include <sys/wait.h>

using namespace topk;
using namespace topk::test;

/// Returns whether `body` gives true in a forked child, and does not hang.
static bool holdsInChild(const std::function<bool()> &body) noexcept {
  pid_t child = fork();
  if (child == 0) {
    alarm(30);
    std::_Exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// Whether the emulator finds the one high score in a row.
static bool selects(const Runtime &runtime, int columns = 100) {
  std::vector<float> scores(columns);
  scores[37] = 1;
  int32_t index = -1;
  Selection(runtime).launch({.scores = topk_dense(scores.data(), 1, columns),
                             .indices = topk_dense(&index, 1, 1)});
  return index == 37;
}

namespace {

class Fork : public MockTest {
protected:
  static Runtime emulator(int64_t cacheBytes = 0) {
    return makeRuntime({.device = "emulator", .cache_bytes = cacheBytes});
  }
};

TEST_F(Fork, TheEmulatorWorksWhateverOtherThreadsWereDoing) {
  Runtime old = emulator();
  std::atomic<bool> isOver = false;
  auto keepBusy = [&](const std::function<bool()> &work) {
    return std::async(std::launch::async, [&, work] {
      while (!isOver)
        EXPECT_TRUE(work());
    });
  };
  auto launching = keepBusy([&] { return selects(old); });
  auto loading = keepBusy([&] { return selects(emulator()); });
  for (int round = 0; round < 8 && !HasFailure(); ++round)
    EXPECT_TRUE(
        holdsInChild([&] { return selects(old) && selects(emulator()); }));
  isOver = true;
  launching.get();
  loading.get();
}

TEST_F(Fork, AChildCompilesWhatItsParentHadBegun) {
  constexpr int kColumns = 5000;
  Runtime runtime = emulator(/*cacheBytes=*/-1);
  auto other = std::async(std::launch::async,
                          [&] { return selects(runtime, kColumns); });
  pid_t compiler = stopCompiler();
  EXPECT_TRUE(holdsInChild([&] { return selects(runtime, kColumns); }));
  kill(compiler, SIGCONT);
  EXPECT_TRUE(other.get());
}

TEST_F(Fork, CudaFailsWithTheCause) {
  std::optional<Runtime> runtime = makeRuntime();
  std::optional<Selection> selection(*runtime);
  selection->launch(argsFor());
  EXPECT_TRUE(holdsInChild([&] {
    auto refuses = testing::Matches(givesStatus(
        TOPK_ERROR_UNAVAILABLE, "CUDA cannot be used in the forked child"));
    bool refusesAll = refuses([&] { selection->launch(argsFor()); }) &&
                      refuses([&] { selection->prepare(kOneLongRow); }) &&
                      refuses([&] { runtime->checkHealth(); }) &&
                      refuses([] { makeRuntime(); });
    // Nor may the clean-up call the driver.
    int held = mockResources();
    selection.reset();
    runtime.reset();
    return refusesAll && mockResources() == held;
  }));
  EXPECT_NO_THROW(selection->launch(argsFor()));
}

} // namespace
