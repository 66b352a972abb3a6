// The C API among an engine's graphs, threads, contexts and faults, on a GPU.

#include "CudaContext.h"
#include "CudaHelpers.h"
#include "ServingTest.h"
#include "Support/TemporaryFolder.h"

#include <future>
#include <iostream>
#include <thread>

using namespace topk;
using namespace topk::test;
using namespace std::chrono_literals;
using cuda::driver;

constexpr topk_select_options kWindowed{.order = TOPK_ORDER_INDEX,
                                        .windows = 1};
constexpr int32_t kColumns = 131072;

/// Prints the status and the message with which `call` fails.
static void printFailure(const char *name, const std::function<void()> &call) {
  try {
    call();
    std::cerr << name << " succeeded\n";
  } catch (const StatusError &error) {
    std::cerr << name << " gave " << error.status() << ": " << error.what()
              << '\n';
  }
}

namespace {

class Engine : public ServingTest {
protected:
  /// Few long rows, which the planner splits where there are clusters.
  Trial makeTrial(std::vector<int64_t> lengths = {kColumns, 70001}) {
    return {*device,
            {.options = {.order = Order::Index},
             .k = 512,
             .rows = {normal(kF32, kColumns, random)},
             .limits = std::move(lengths),
             .optionalOutputs = false}};
  }

  std::vector<std::byte> download(const MatrixRef &matrix) {
    std::vector<std::byte> bytes(size_t{4} * matrix.rows * matrix.columns);
    device->download(bytes.data(), matrix.data, bytes.size());
    return bytes;
  }

  void copy(const MatrixRef &to, const MatrixRef &from) {
    std::vector<std::byte> bytes = download(from);
    device->upload(to.data, bytes.data(), bytes.size());
  }

  TemporaryFolder cache;
};

TEST_P(Engine, AGraphFollowsScoresAndLengthsThatChangeInPlace) {
  Runtime runtime = makeRuntime({.debug_sync = TOPK_SWITCH_ON});
  Selection selection(runtime, kWindowed);
  CudaStream stream;
  selection.prepare({0, 2, 2, kColumns, kColumns, 512, 512}, stream);
  runtime.freeze();
  Trial captured = makeTrial();
  CudaGraph graph(stream, [&] {
    selection.launch(argsOf(captured), stream);
    runtime.checkHealth(stream);
    std::async(std::launch::async, [&] { runtime.checkHealth(); }).get();
  });

  const SelectArguments &fixed = captured.deviceArguments();
  for (int64_t length : {kColumns, 600, 3, 0, 90000, kColumns}) {
    Trial step = makeTrial({length, kColumns - length});
    step.poisonOutputs();
    captured.poisonOutputs();
    copy(fixed.scores, step.deviceArguments().scores);
    copy(fixed.limits, step.deviceArguments().limits);
    graph.launch(stream);
    device->synchronize(stream);
    copy(step.deviceArguments().indices, fixed.indices);
    EXPECT_TRUE(isExact(step.findFault())) << "length " << length;
  }
}

TEST_P(Engine, AFirstUseDuringCaptureWorks) {
  Trial trial = makeTrial();
  CudaStream stream;
  // The kernel comes from the compiler, and then from the cache.
  for (int round = 0; round < 2; ++round) {
    Selection selection(makeRuntime({.cache_dir = cache.path.c_str()}),
                        kWindowed);
    CudaGraph graph(stream, [&] { selection.launch(argsOf(trial), stream); });
    trial.poisonOutputs();
    graph.launch(stream);
    EXPECT_TRUE(isExact(trial.findFault(stream)));
  }
}

TEST_P(Engine, ASlowProducersDataIsSeenWithTheSwitchEitherWay) {
  Trial trial = makeTrial();
  SlowCopy producer(*device);
  CudaStream stream;
  const SelectArguments &arguments = trial.deviceArguments();
  for (int32_t dependent : {TOPK_SWITCH_ON, TOPK_SWITCH_OFF}) {
    Selection selection(makeRuntime({.cache_dir = cache.path.c_str(),
                                     .dependent_launch = dependent}),
                        kWindowed);
    ASSERT_TRUE(run(selection, trial, stream));
    for (const MatrixRef &input : {arguments.scores, arguments.limits}) {
      std::vector<std::byte> bytes = download(input);
      DeviceBuffer source(*device, bytes);
      auto enqueue = [&] {
        producer.launch(stream, 1, 20ms, input.data, source.data(),
                        std::ssize(bytes));
        selection.launch(argsOf(trial), stream);
      };
      CudaGraph graph(stream, enqueue);
      for (bool replay : {false, true}) {
        std::ranges::fill(bytes, std::byte{0});
        device->upload(input.data, bytes.data(), bytes.size());
        trial.poisonOutputs();
        replay ? graph.launch(stream) : enqueue();
        EXPECT_TRUE(isExact(trial.findFault(stream)));
      }
    }
  }
}

TEST_P(Engine, ANewThreadNeedsNoContextAndIsLeftWithNone) {
  Trial trial = makeTrial();
  CudaStream own;
  for (Stream stream : {Stream{}, Stream{own}})
    std::async(std::launch::async, [&] {
      Runtime runtime = makeRuntime({.cache_dir = cache.path.c_str()});
      EXPECT_TRUE(run(Selection(runtime, kWindowed), trial, stream));
      cuda::Context current = nullptr;
      driver().contextGetCurrent({}, &current);
      EXPECT_EQ(current, nullptr);
    }).get();
}

TEST_P(Engine, EachContextGetsItsOwnKernel) {
  std::vector<float> row{1, 9, 3, 9, 5, 7};
  Runtime runtime = makeRuntime();
  Selection selection(runtime, {.order = TOPK_ORDER_VALUE});
  // The second context may well get the first one's handle.
  for (uint64_t round = 1; round <= 2; ++round) {
    cuda::Context context = nullptr;
    callDriver("cuCtxCreate_v2", &context, 0U, cuda::findDevice(0));
    void *scores = nullptr;
    void *output = nullptr;
    std::vector<int32_t> indices(3);
    driver().allocate({}, &scores, 24);
    driver().allocate({}, &output, 12);
    driver().upload({}, scores, row.data(), 24);
    selection.launch({.scores = topk_dense(scores, 1, 6),
                      .indices = topk_dense(output, 1, 3)});
    driver().download({}, indices.data(), output, 12);
    EXPECT_EQ(indices, (std::vector{1, 3, 5}));
    EXPECT_EQ(runtime.counters().compiles, round);
    callDriver("cuCtxDestroy_v2", context);
  }
}

TEST_P(Engine, AnEarlierFaultIsNotBlamedOnUs) {
  // The child starts the program anew, since a context does not survive a fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto serveAfterAFault = [&] {
    Trial trial = makeTrial();
    Runtime runtime = makeRuntime();
    Selection selection(runtime, kWindowed);
    std::cerr << (run(selection, trial) ? "right\n" : "wrong\n");
    printFailure("health", [&] { runtime.checkHealth(); });
    SlowCopy stray(*device);
    stray.launch(nullptr, 1, 0ms, nullptr, nullptr, 4);
    // Nothing waits for the stray kernel, so the check has to find it.
    printFailure("health", [&] {
      for (int poll = 0; poll < 300; ++poll) {
        runtime.checkHealth();
        std::this_thread::sleep_for(10ms);
      }
    });
    printFailure("launch", [&] { selection.launch(argsOf(trial)); });
    std::filesystem::remove(cache.path);
    std::_Exit(0);
  };
  EXPECT_EXIT(serveAfterAFault(), testing::ExitedWithCode(0),
              "right\nhealth succeeded\nhealth gave 7: .*must restart\n"
              "launch gave 7: .*enqueued before.*must restart");
}

TEST_P(Engine, TheDebugSwitchBlamesTheLaunchThatFaulted) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto launchOnAWildPointer = [&] {
    Trial trial = makeTrial();
    Selection selection(makeRuntime({.debug_sync = TOPK_SWITCH_ON}), kWindowed);
    topk_select_args args = argsOf(trial);
    args.scores.data = reinterpret_cast<void *>(256);
    printFailure("first", [&] { selection.launch(args); });
    printFailure("second", [&] { selection.launch(argsOf(trial)); });
    std::filesystem::remove(cache.path);
    std::_Exit(0);
  };
  EXPECT_EXIT(launchOnAWildPointer(), testing::ExitedWithCode(0),
              "first gave 8: .*sound before this launch.*second gave 7");
}

TOPK_RUN_ON(Engine, nativeGpu());

} // namespace
