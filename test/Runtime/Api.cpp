// The C API on the mock driver: arguments, preparation, contexts and errors.

#include "MockTest.h"

#include <future>
#include <latch>

using namespace topk;
using namespace topk::test;
using testing::ElementsAre;
using testing::HasSubstr;

/// Shapes that a few quick kernels serve.
constexpr topk_shapes kShortRows{0, 0, 3, 0, 300, 0, 8};

namespace {

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

class Arguments : public MockTest {
protected:
  static void expectRefused(topk_status status, const char *text) {
    EXPECT_THAT([&] { throwIfFailed(status); }, isBadArgument(text));
  }
};

TEST_F(Arguments, NullPointersAreNamed) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  topk_selection *created = selection.get();
  expectRefused(topk_selection_create(nullptr, nullptr, &created),
                "runtime is a null");
  EXPECT_EQ(created, nullptr);
  expectRefused(topk_runtime_create(nullptr, nullptr), "runtime is a null");
  expectRefused(topk_runtime_freeze(nullptr), "runtime is a null");
  expectRefused(topk_runtime_add_bundle(runtime.get(), nullptr, 1), "data");
  expectRefused(topk_runtime_add_bundle_file(runtime.get(), nullptr), "path");
  expectRefused(topk_runtime_get_counters(runtime.get(), nullptr), "counters");
  expectRefused(topk_selection_prepare(selection.get(), nullptr, nullptr),
                "shapes");
  expectRefused(topk_selection_launch(selection.get(), nullptr, nullptr),
                "args");
  expectRefused(topk_selection_launch(nullptr, nullptr, nullptr), "selection");
}

TEST_F(Arguments, BadDescriptionsAreNamed) {
  for (const char *device : {"", "gpu", "cuda:", "cuda:-1", "emulator:sm_75"})
    EXPECT_THAT([&] { makeRuntime({.device = device}); },
                isBadArgument("device must be"));
  EXPECT_THAT([] { makeRuntime({.debug_sync = 3}); },
              isBadArgument("debug_sync"));
  Runtime runtime = makeRuntime();
  EXPECT_THAT([&] { Selection(runtime, {.score_type = 99}); },
              isBadArgument("score_type has the type 99"));
  EXPECT_THAT([&] { Selection(runtime, {.index_type = TOPK_TYPE_F32}); },
              isBadArgument("index_type"));
  EXPECT_THAT([&] { Selection(runtime, {.order = -1}); },
              isBadArgument("order"));
  Selection selection(runtime);
  EXPECT_THAT([&] { selection.prepare({0, 5, 4, 1, 1, 1, 1}); },
              isBadArgument("min_rows <= max_rows"));
  EXPECT_THAT([&] { selection.prepare({0, 1, 1, 1, 1LL << 31, 1, 1}); },
              isBadArgument("max_columns"));
  EXPECT_THAT([&] { selection.prepare({0, 1, 1, 1, 1}); },
              isBadArgument("max_k"));
}

TEST_F(Arguments, ABadLaunchIsRefusedBeforeAnyWork) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  for (int64_t k : {0, -1})
    EXPECT_THAT([&] { selection.launch(argsFor(2, 100, k)); },
                isBadArgument("k "));
  EXPECT_THAT([&] { selection.launch(argsFor(2, (1LL << 32) + 100)); },
              isBadArgument("scores is 2 x 4294967396"));
  topk_select_args args = argsFor();
  args.values = args.indices;
  EXPECT_THAT([&] { selection.launch(args); },
              isBadArgument("values needs the option values"));
  selection.launch(argsFor(0));
  EXPECT_EQ(thread.launches, 0);
  EXPECT_EQ(mockResources(), 0);
}

TEST_F(Arguments, AStructOfAnotherReleaseIsTakenIfItCanBeUnderstood) {
  Selection selection(makeRuntime());
  struct {
    topk_select_args args = argsFor();
    int64_t later = 0;
  } grown;
  auto launch = [&](size_t size) {
    grown.args.size = size;
    return topk_selection_launch(selection.get(), &grown.args, nullptr);
  };
  EXPECT_EQ(launch(sizeof(grown)), TOPK_OK);
  grown.later = 1;
  expectRefused(launch(sizeof(grown)), "needs a newer topk");
  expectRefused(launch(0), "args has a size of 0");
  // What lies beyond the first release's struct must not be read.
  constexpr size_t kFirstBytes = 336;
  std::fill(reinterpret_cast<char *>(&grown) + kFirstBytes,
            reinterpret_cast<char *>(&grown + 1), 0x7B);
  EXPECT_EQ(launch(kFirstBytes), TOPK_OK);
}

//===----------------------------------------------------------------------===//
// Preparation
//===----------------------------------------------------------------------===//

class Preparation : public MockTest {};

TEST_F(Preparation, EveryShapeInTheRangeRunsWhenFrozen) {
  Runtime runtime = makeRuntime();
  Selection(runtime).prepare(kShortRows);
  runtime.freeze();
  // The kernels belong to the runtime, so an equal selection finds them.
  Selection selection(runtime);
  for (int rows = 1; rows <= 3; ++rows)
    for (int columns = 0; columns <= 300; ++columns)
      selection.launch(argsFor(rows, columns, 1 + columns % 8));
  EXPECT_EQ(thread.launches, 3 * 301);
  EXPECT_EQ(runtime.counters().launches, 3U * 301);
}

TEST_F(Preparation, AMissAfterFreezingSaysWhatToPrepare) {
  TemporaryFolder cache;
  Runtime runtime = makeRuntime({.cache_dir = cache.path.c_str()});
  Selection selection(runtime, {.smallest = 1});
  runtime.freeze();
  EXPECT_THAT([&] { selection.launch(argsFor()); },
              givesStatus(TOPK_ERROR_NOT_PREPARED,
                          "select(smallest=yes) for rows 2, columns 100, k 8"));
  EXPECT_THAT([&] { selection.prepare(kShortRows); },
              givesStatus(TOPK_ERROR_NOT_PREPARED, "frozen"));
  EXPECT_EQ(runtime.counters().compiles, 0U);
  runtime.unfreeze();
  selection.launch(argsFor());
  EXPECT_EQ(runtime.counters().compiles, 1U);
}

TEST_F(Preparation, APreparedLaunchOnlyEnqueues) {
  MockContext context{7};
  MockStream stream{&context};
  thread.contexts = {&context};
  Selection selection(makeRuntime());
  int before = thread.allocations;
  selection.prepare(kShortRows, &stream);
  ASSERT_GT(thread.allocations, before) << "allocations are not counted";

  thread = {.contexts = {&context}};
  for (int columns = 0; columns <= 300; ++columns)
    selection.launch(argsFor(1 + columns % 3, columns), &stream);
  EXPECT_EQ(thread.allocations, 0);
  EXPECT_EQ(thread.pushes, 0);
  EXPECT_EQ(thread.waits, 0);
  EXPECT_EQ(thread.launches, 301);
}

TEST_F(Preparation, ACaptureSurvivesAFirstUseAndTheDebugSwitch) {
  MockStream stream{mock.primary.data(), /*capturing=*/true};
  thread.besideCapture = true;
  TemporaryFolder cache;
  Runtime runtime = makeRuntime(
      {.cache_dir = cache.path.c_str(), .debug_sync = TOPK_SWITCH_ON});
  Selection(runtime).launch(argsFor(), &stream);
  runtime.checkHealth(&stream);
  EXPECT_EQ(thread.launches, 1);
  EXPECT_EQ(thread.waits, 0);
}

TEST_F(Preparation, DependentLaunchFollowsTheSwitchAndTheGpu) {
  auto isDependent = [&](topk_switch choice) {
    Selection(makeRuntime({.dependent_launch = choice})).launch(argsFor());
    return thread.launch.attributeCount == 1;
  };
  EXPECT_TRUE(isDependent(TOPK_SWITCH_DEFAULT));
  EXPECT_FALSE(isDependent(TOPK_SWITCH_OFF));
  setenv("TOPK_DEPENDENT_LAUNCH", "0", 1);
  EXPECT_FALSE(isDependent(TOPK_SWITCH_DEFAULT));
  EXPECT_TRUE(isDependent(TOPK_SWITCH_ON));
  unsetenv("TOPK_DEPENDENT_LAUNCH");
  mock.limits = typicalLimits(*findArchitecture(89));
  EXPECT_FALSE(isDependent(TOPK_SWITCH_ON));
}

TEST_F(Preparation, NoKernelReleasesTheNextEarlyIfEitherSwitchIsOff) {
  for (bool bundled : {false, true}) {
    auto releases = [&](const topk_runtime_config &config) {
      Runtime runtime = makeRuntime(config);
      if (bundled)
        runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-short.bundle");
      Selection(runtime, {.order = TOPK_ORDER_VALUE, .windows = 1, .values = 1})
          .launch(argsFor(7, 200, 8));
      EXPECT_EQ(runtime.counters().bundle_loads, bundled);
      const std::string &code = thread.launched->code;
      EXPECT_THAT(code, HasSubstr("griddepcontrol.wait"));
      return code.find("launch_dependents") != std::string::npos;
    };
    EXPECT_TRUE(releases({}));
    EXPECT_FALSE(releases({.dependent_launch = TOPK_SWITCH_OFF}));
    EXPECT_FALSE(releases({.early_release = TOPK_SWITCH_OFF}));
    EXPECT_EQ(thread.launch.attributeCount, 1U);
    setenv("TOPK_DEPENDENT_LAUNCH", "0", 1);
    EXPECT_FALSE(releases({}));
    unsetenv("TOPK_DEPENDENT_LAUNCH");
  }
}

//===----------------------------------------------------------------------===//
// Contexts and threads
//===----------------------------------------------------------------------===//

class Contexts : public MockTest {
protected:
  unsigned long long launchIn(const Selection &selection,
                              Stream stream = nullptr) {
    selection.launch(argsFor(), stream);
    return thread.launched->context;
  }

  MockContext first{7, 0};
  MockContext second{8, 1};
  MockStream stream{&second};
};

TEST_F(Contexts, WorkGoesToTheStreamsOrTheCurrentOrThePrimary) {
  Selection selection(makeRuntime());
  EXPECT_EQ(launchIn(selection), mock.primary[0].id);
  EXPECT_TRUE(thread.contexts.empty());
  thread.contexts = {&first};
  EXPECT_EQ(launchIn(selection), first.id);
  EXPECT_EQ(launchIn(selection, &stream), second.id);
  EXPECT_THAT(thread.contexts, ElementsAre(&first));
}

TEST_F(Contexts, ARuntimeForOneGpuStaysOnIt) {
  mock.devices = 2;
  Selection selection(makeRuntime({.device = "cuda:1"}));
  thread.contexts = {&first};
  EXPECT_EQ(launchIn(selection), mock.primary[1].id);
  MockStream elsewhere{&first};
  EXPECT_THAT([&] { launchIn(selection, &elsewhere); },
              isBadArgument("stream belongs to another GPU"));
  thread.contexts = {&second};
  EXPECT_EQ(launchIn(selection), second.id);
}

TEST_F(Contexts, AReusedHandleIsANewContext) {
  std::unique_ptr<const MockModule> goneWithItsContext;
  Selection selection(makeRuntime());
  launchIn(selection, &stream);
  goneWithItsContext.reset(thread.launched);
  --mockResources();
  second.id = 9;
  EXPECT_EQ(launchIn(selection, &stream), 9U);
}

TEST_F(Contexts, AHealthCheckWithNoContextCoversThoseThatWereUsed) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  MockStream sound{&first};
  launchIn(selection, &sound);
  launchIn(selection, &stream);
  int held = mockResources();
  runtime.checkHealth();
  EXPECT_EQ(mockResources(), held) << "a primary context was started";

  auto isLost = givesStatus(TOPK_ERROR_CONTEXT_LOST, "must restart");
  second.fault = 700;
  EXPECT_THAT([&] { runtime.checkHealth(); }, isLost);
  runtime.checkHealth(&sound);

  // The handle is now another context's, which the runtime has not used.
  second.id = 9;
  runtime.checkHealth();
  second.id = 8;

  mock.failures = {{"cuCtxGetId", 700}};
  EXPECT_THAT([&] { runtime.checkHealth(); }, isLost);
  mock.failures = {};
}

class GreenContexts : public MockTest {
protected:
  /// On the whole GPU, its row goes to a cluster of more than 4 blocks.
  const topk_select_args args = argsFor(1, 500000, 8);
  const topk_shapes shapes{0, 1, 1, 500000, 500000, 8, 8};
  MockContext green{.id = 7, .greenClusterSize = 4};
  MockStream stream{&green};
};

TEST_F(GreenContexts, TheyRunWhatTheGpuHasPreparedInClustersThatFit) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  selection.prepare(shapes);
  runtime.freeze();
  int held = mockResources();
  selection.launch(args, &stream);
  EXPECT_EQ(thread.launchedIn, &green);
  EXPECT_EQ(thread.launch.grid[0], 4U);
  EXPECT_EQ(mockResources(), held) << "a module was loaded";

  selection.launch(args);
  EXPECT_GT(thread.launch.grid[0], 4U);
  thread.contexts = {&green};
  selection.launch(args);
  EXPECT_EQ(thread.launchedIn, &green);
  EXPECT_EQ(thread.launch.grid[0], 4U);
}

TEST_F(GreenContexts, WhatOnePreparesServesItsWholeGpuAndNoOther) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  selection.prepare(shapes, &stream);
  runtime.freeze();
  selection.launch(args);
  EXPECT_GT(thread.launch.grid[0], 4U);

  MockContext elsewhere{.id = 8, .device = 1, .greenClusterSize = 4};
  thread.contexts = {&elsewhere};
  EXPECT_THAT([&] { selection.launch(args); },
              givesStatus(TOPK_ERROR_NOT_PREPARED, "frozen"));
}

class Threads : public MockTest {};

TEST_F(Threads, AllCallsMayRace) {
  constexpr int kThreads = 4, kLaunches = 300;
  std::array<MockContext, 2> contexts = {{{7, 0}, {8, 1}}};
  Runtime runtime = makeRuntime();
  Selection shared(runtime);
  std::latch start(kThreads);
  auto serve = [&](int number) {
    MockStream own{&contexts[number % 2]};
    start.arrive_and_wait();
    for (int columns = 0; columns < kLaunches; ++columns) {
      shared.launch(argsFor(2, columns), columns % 3 == 0 ? nullptr : &own);
      if (columns % 100 != 20 * number)
        continue;
      shared.prepare(kShortRows, &own);
      Selection(runtime).prepare(kShortRows);
      runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-short.bundle");
      runtime.checkHealth(&own);
      runtime.checkHealth();
      runtime.unfreeze();
      EXPECT_THAT([&] { shared.launch(argsFor(2, 100, -number)); },
                  isBadArgument("but is " + std::to_string(-number)));
    }
  };
  std::array<std::future<void>, kThreads> threads;
  for (int number = 0; number < kThreads; ++number)
    threads[number] = std::async(std::launch::async, serve, number);
  for (std::future<void> &each : threads)
    each.get();

  // Each of three contexts has loaded each kernel once.
  Runtime alone = makeRuntime();
  Selection(alone).prepare(kShortRows);
  topk_counters counters = runtime.counters();
  EXPECT_EQ(counters.compiles + counters.cache_hits,
            3 * alone.counters().cache_hits);
  EXPECT_EQ(counters.launches, uint64_t{kThreads} * kLaunches);
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

class Errors : public MockTest {
protected:
  static void select() { Selection(makeRuntime()).launch(argsFor()); }
};

TEST_F(Errors, AnUnsuitableMachineIsExplained) {
  mock.version = 12020;
  mock.failures = {{"cuModuleLoadDataEx", 222}};
  EXPECT_THAT(select, givesStatus(TOPK_ERROR_UNAVAILABLE,
                                  "for CUDA 12.2, is too old for PTX 7.8"));
  mock.limits.target.sm = 75;
  EXPECT_THAT(select, givesStatus(TOPK_ERROR_UNAVAILABLE, "needs sm_80"));
  mock.failures = {{"cuInit", 100}};
  EXPECT_THAT(select, givesStatus(TOPK_ERROR_UNAVAILABLE, "cuInit failed"));
}

TEST_F(Errors, AFailureBelongsToItsCallAlone) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  for (std::string call : {"cuCtxGetCurrent", "cuCtxGetId", "cuCtxGetDevice",
                           "cuModuleLoadDataEx", "cuLaunchKernelEx"}) {
    mock.failures = {{call, 2}};
    EXPECT_THAT([&] { selection.launch(argsFor()); },
                givesStatus(TOPK_ERROR_DEVICE, call + " failed"));
  }
  mock.failures = {};
  selection.launch(argsFor());
  EXPECT_EQ(runtime.counters().launches, 1U);
}

TEST_F(Errors, AContextThatWasAlreadyLostIsReportedSo) {
  for (int32_t debug : {TOPK_SWITCH_OFF, TOPK_SWITCH_ON}) {
    mock.failures = {};
    Runtime runtime = makeRuntime({.debug_sync = debug});
    Selection selection(runtime);
    selection.launch(argsFor());
    runtime.checkHealth();
    mock.failures = {{"cuLaunchKernelEx", 700},
                     {"cuStreamQuery", 700},
                     {"cuStreamSynchronize", 700}};
    auto isLost = givesStatus(TOPK_ERROR_CONTEXT_LOST,
                              "before that call, and the process must restart");
    EXPECT_THAT([&] { selection.launch(argsFor()); }, isLost);
    EXPECT_THAT([&] { runtime.checkHealth(); }, isLost);
  }
}

TEST_F(Errors, AHardwareErrorFailsTheHealthCheck) {
  Runtime runtime = makeRuntime();
  for (int status : {214, 220}) {
    mock.primary[0].fault = status;
    EXPECT_THAT([&] { runtime.checkHealth(); },
                givesStatus(TOPK_ERROR_CONTEXT_LOST, "must restart"));
  }
}

TEST_F(Errors, TheDebugSwitchAttributesAFault) {
  mock.fault = 700;
  Selection selection(makeRuntime({.debug_sync = TOPK_SWITCH_ON}));
  EXPECT_THAT([&] { selection.launch(argsFor()); },
              givesStatus(TOPK_ERROR_KERNEL_FAULT,
                          "sound before this launch of select()"));
  EXPECT_THAT(topk_last_error(), HasSubstr("must restart"));
  EXPECT_THAT([&] { selection.launch(argsFor()); },
              givesStatus(TOPK_ERROR_CONTEXT_LOST, ""));
  EXPECT_EQ(thread.launches, 1);
}

} // namespace
