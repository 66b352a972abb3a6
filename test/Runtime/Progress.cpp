// The progress callback, and cancelling through it.

#include "Compilers.h"
#include "MockTest.h"

#include <future>
#include <latch>

using namespace topk;
using namespace topk::test;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using testing::Each;
using testing::Pair;

static auto isCancelled() {
  return givesStatus(TOPK_ERROR_CANCELLED, "cancelled the call");
}

namespace {

/// The suite is named for the run under ThreadSanitizer.
class ProgressThreads : public MockTest {
protected:
  Runtime watched(int64_t cacheBytes = 0) {
    auto report = [](void *user, size_t done, size_t total) -> int {
      auto &self = *static_cast<ProgressThreads *>(user);
      EXPECT_EQ(std::this_thread::get_id(), self.caller);
      self.reports.emplace_back(done, total);
      self.lastReport = Clock::now();
      return self.shouldCancel();
    };
    return makeRuntime(
        {.cache_bytes = cacheBytes, .progress = report, .progress_user = this});
  }

  /// From now on, the driver's loads do not end until `finishLoads` is called.
  void stallLoads() {
    mock.duringLoad = [this] {
      isLoading = true;
      loadsMayEnd.wait();
    };
  }
  void finishLoads() { loadsMayEnd.count_down(); }

  std::function<bool()> shouldCancel = [] { return false; };
  std::vector<std::pair<size_t, size_t>> reports;
  Clock::time_point lastReport;
  std::atomic<bool> isLoading = false;

private:
  std::thread::id caller = std::this_thread::get_id();
  std::latch loadsMayEnd{1};
};

TEST_F(ProgressThreads, ReportsComeOftenAndEndWithTheTotal) {
  Runtime runtime = watched();
  Selection selection(runtime);
  stallLoads();
  Clock::time_point start = Clock::now();
  shouldCancel = [&] {
    // This takes the runtime's lock.
    runtime.checkHealth();
    if (reports.size() == 10) {
      EXPECT_LT(Clock::now() - start, 10 * 100ms);
      finishLoads();
    }
    return false;
  };
  selection.launch(argsFor());
  ASSERT_GT(reports.size(), 10U);
  EXPECT_THAT(reports.back(), Pair(1, 1));
  reports.pop_back();
  EXPECT_THAT(reports, Each(Pair(0, 1)));

  reports.clear();
  selection.launch(argsFor());
  Selection(runtime).launch(argsFor());
  EXPECT_THAT(reports, testing::IsEmpty());
}

TEST_F(ProgressThreads, WorkThatFailsGetsALastReportToo) {
  stallLoads();
  mock.failures = {{"cuModuleLoadDataEx", 218}};
  shouldCancel = [&] {
    if (reports.size() == 1)
      finishLoads();
    return false;
  };
  EXPECT_THAT([&] { Selection(watched()).launch(argsFor()); },
              givesStatus(TOPK_ERROR_DEVICE, "cuModuleLoadDataEx"));
  EXPECT_THAT(reports.back(), Pair(1, 1));
}

TEST_F(ProgressThreads, CancellingKillsAnEndlessCompilation) {
  Runtime runtime = watched(/*cacheBytes=*/-1);
  Selection selection(runtime);
  auto stopper = std::async(std::launch::async, stopCompiler, getpid());
  shouldCancel = [&] {
    return stopper.wait_for(0s) == std::future_status::ready;
  };
  EXPECT_THAT([&] { selection.prepare(kOneLongRow); }, isCancelled());
  await([] { return findChild() == 0; });
  EXPECT_LT(Clock::now() - lastReport, 500ms);

  shouldCancel = [] { return false; };
  selection.launch(argsFor(1, kOneLongRow.max_columns));
  EXPECT_EQ(runtime.counters().compiles, 1U);
}

TEST_F(ProgressThreads, CreatingAKernelCanBeCancelled) {
  Runtime runtime = watched(/*cacheBytes=*/-1);
  std::jthread stopper([](const std::stop_token &token) {
    while (!token.stop_requested())
      if (pid_t compiler = findCompiler())
        kill(compiler, SIGSTOP);
  });
  shouldCancel = [] { return true; };
  // A compiler may finish describing a program before it can be stopped.
  auto createMany = [&] {
    for (int experts = 2; experts < 500; ++experts)
      Kernel(runtime, "route(k=2, experts=" + std::to_string(experts) + ")");
  };
  EXPECT_THAT(createMany, isCancelled());
}

TEST_F(ProgressThreads, CancellingDoesNotWaitForTheDriver) {
  Runtime runtime = watched(/*cacheBytes=*/-1);
  stallLoads();
  shouldCancel = [&] { return isLoading.load(); };
  // The second call waits for the load that the first one left behind.
  for (int call = 0; call < 2; ++call) {
    EXPECT_THAT([&] { Selection(runtime).launch(argsFor()); }, isCancelled());
    EXPECT_LT(Clock::now() - lastReport, 500ms);
  }
  EXPECT_EQ(thread.launches, 0);

  finishLoads();
  shouldCancel = [] { return false; };
  Selection(runtime).launch(argsFor());
  EXPECT_EQ(runtime.counters().compiles, 1U) << "the kernel was not kept";
}

TEST_F(ProgressThreads, DestroyingWaitsForALoadThatWasLeftBehind) {
  stallLoads();
  shouldCancel = [&] { return isLoading.load(); };
  std::optional<Runtime> runtime = watched();
  EXPECT_THAT([&] { Selection(*runtime).launch(argsFor()); }, isCancelled());
  auto destroyer = std::async(std::launch::async, [&] { runtime.reset(); });
  EXPECT_EQ(destroyer.wait_for(100ms), std::future_status::timeout);
  finishLoads();
}

TEST_F(ProgressThreads, CancellingKeepsTheFinishedKernels) {
  constexpr topk_shapes kSeveral{0, 1, 2, 1, 1024, 8, 8};
  Runtime runtime = watched(/*cacheBytes=*/-1);
  shouldCancel = [&] { return reports.back().first > 0; };
  EXPECT_THAT([&] { Selection(runtime).prepare(kSeveral); }, isCancelled());
  auto [done, total] = reports.back();
  ASSERT_GT(total, 1U);

  shouldCancel = [] { return false; };
  Selection(runtime).prepare(kSeveral);
  EXPECT_EQ(runtime.counters().compiles, total);
}

TEST_F(ProgressThreads, AConfigOfTheFirstReleaseHasNoCallback) {
  topk_runtime_config config{
      .size = offsetof(topk_runtime_config, progress),
      .cache_bytes = -1,
      .progress = [](void *, size_t, size_t) { return 1; }};
  topk_runtime *runtime = nullptr;
  topk_kernel *kernel = nullptr;
  topk_shapes shapes = kOneLongRow;
  shapes.size = sizeof(shapes);
  ASSERT_EQ(topk_runtime_create(&config, &runtime), TOPK_OK);
  EXPECT_EQ(topk_kernel_create(runtime, "merge", &kernel), TOPK_OK);
  EXPECT_EQ(topk_kernel_prepare(kernel, &shapes, nullptr), TOPK_OK);
  topk_kernel_destroy(kernel);
  topk_runtime_destroy(runtime);
}

} // namespace
