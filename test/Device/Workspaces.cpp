// Launches with a workspace, through the C API and under the planner's plans.

#include "Bundle.h"
#include "CudaHelpers.h"
#include "DeviceBuffer.h"
#include "Planner.h"
#include "ServingTest.h"
#include "Support/Statuses.h"
#include "topk/Support/SelectOptions.h"

#include <deque>

using namespace topk;
using namespace topk::test;

namespace {

class Workspaces : public ServingTest {
protected:
  /// Its rows are few and its sort is long, so it takes a workspace for both.
  Trial makeTrial() {
    return {*device,
            {.options = {.order = Order::Value},
             .k = kK,
             .rows = {normal(kF32, kColumns, random)},
             .batch = kRows,
             .optionalOutputs = false}};
  }

  DeviceBuffer makeJunk(size_t bytes) const {
    return {*device, std::vector(bytes, std::byte{0xA5})};
  }

  static constexpr int32_t kRows = 2, kColumns = 20000, kK = 9000;
  static constexpr topk_shapes kShapes{0, 1, kRows, kColumns, kColumns, kK, kK};
  static constexpr topk_select_options kSorted{.order = TOPK_ORDER_VALUE};
};

TEST_P(Workspaces, AnyThatIsLargeEnoughServesAFrozenRuntime) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime, kSorted);
  size_t bytes = selection.prepareWithWorkspace(kShapes);
  runtime.freeze();
  EXPECT_GT(bytes, size_t{kRows} * kK * 16);
  EXPECT_LT(bytes, size_t{kRows} * (kK * 16 + 256 * 1024));

  // It is misaligned, and holds junk and then what the first launch left.
  DeviceBuffer memory = makeJunk(bytes + 1);
  Trial trial = makeTrial();
  for (int launch = 0; launch < 2; ++launch) {
    trial.poisonOutputs();
    selection.launchWithWorkspace(argsOf(trial),
                                  {.data = memory.data() + 1, .bytes = bytes});
    EXPECT_TRUE(isExact(trial.findFault()));
  }
}

TEST_P(Workspaces, ABadOneIsRefusedAndNoneIsNeeded) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime, kSorted);
  size_t bytes = selection.prepareWithWorkspace(kShapes);
  DeviceBuffer memory = makeJunk(bytes);
  Trial trial = makeTrial();
  topk_select_args args = argsOf(trial);
  auto launchWith = [&](topk_workspace workspace) {
    return [&, workspace] { selection.launchWithWorkspace(args, workspace); };
  };
  auto isRefused = [](const std::string &text) {
    return givesStatus(TOPK_ERROR_BAD_ARGUMENT, text);
  };
  EXPECT_THAT(launchWith({.data = memory.data(), .bytes = bytes - 1}),
              isRefused("this launch needs " + std::to_string(bytes)));
  EXPECT_THAT(launchWith({.bytes = bytes}), isRefused("null pointer"));
  EXPECT_THAT(launchWith({.data = args.scores.data, .bytes = bytes}),
              isRefused("overlap"));
  EXPECT_THAT(launchWith({.allocate = [](void *, size_t) -> void * {
                return nullptr;
              }}),
              givesStatus(TOPK_ERROR_CANCELLED, "no memory"));
  EXPECT_EQ(runtime.counters().launches, 0U);
  EXPECT_TRUE(run(selection, trial));
}

TEST_P(Workspaces, AShapeThatNeedsNoneAsksForNone) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  EXPECT_EQ(selection.prepareWithWorkspace({0, 1, 1, 100, 100, 4, 4}), 0U);
  Trial trial(
      *device,
      {.k = 4, .rows = {normal(kF32, 100, random)}, .optionalOutputs = false});
  trial.poisonOutputs();
  selection.launchWithWorkspace(argsOf(trial), {});
  EXPECT_TRUE(isExact(trial.findFault()));
}

TEST_P(Workspaces, ABundledKernelThatNeedsOneServesOnlyLaunchesWithOne) {
  SelectOptions options{.order = Order::Value,
                        .windows = false,
                        .values = false,
                        .reports = false};
  KernelFamily family(selectName(options), selectSignature(options));
  Shape shape{kRows, kColumns, kK};
  Target target = device->limits().target;
  Plan plan =
      planKernel(family.signature, shape, device->limits(), Workspace::Yes);
  CodeFormat format = device->codeFormat();
  std::string bytes =
      encodeBundle({"a test",
                    {{family.compile(plan.schedule, target, stageOf(format)),
                      format, target.sm, 0, kernelArguments(family.signature)}},
                    {{family.name,
                      {{{shape, shape}, 0, plan.clusterSize}},
                      family.signature}}});

  Runtime runtime = makeRuntime();
  runtime.addBundle(bytes.data(), bytes.size());
  Selection selection(runtime, kSorted);
  size_t size = selection.prepareWithWorkspace(
      {0, kRows, kRows, kColumns, kColumns, kK, kK});
  EXPECT_EQ(runtime.counters().compiles, 0U);
  runtime.freeze();
  DeviceBuffer memory = makeJunk(size);
  Trial trial = makeTrial();
  trial.poisonOutputs();
  selection.launchWithWorkspace(argsOf(trial),
                                {.data = memory.data(), .bytes = size});
  EXPECT_TRUE(isExact(trial.findFault()));
  EXPECT_THAT([&] { selection.launch(argsOf(trial)); },
              givesStatus(TOPK_ERROR_NOT_PREPARED, "frozen"));
}

class CompetingGrids : public Workspaces {};

// Each launch wants every multiprocessor, so if blocks of two could be resident
// at once and wait for the rest, this would hang.
TEST_P(CompetingGrids, GraphsOnSeveralStreamsAllFinish) {
  constexpr int kStreams = 4, kLaunches = 50, kReplays = 20;
  constexpr int32_t kLong = 1 << 22;
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  size_t bytes =
      selection.prepareWithWorkspace({0, 1, 1, kLong, kLong, kK, kK});
  ASSERT_GT(bytes, 0U);

  std::array<CudaStream, kStreams> streams;
  std::deque<Trial> trials;
  std::deque<DeviceBuffer> workspaces;
  std::deque<CudaGraph> graphs;
  for (const CudaStream &stream : streams) {
    Trial &trial =
        trials.emplace_back(*device, Case{.k = kK,
                                          .rows = {normal(kF32, kLong, random)},
                                          .optionalOutputs = false});
    trial.poisonOutputs();
    topk_workspace workspace{
        .data = workspaces.emplace_back(makeJunk(bytes)).data(),
        .bytes = bytes};
    graphs.emplace_back(stream, [&] {
      for (int launch = 0; launch < kLaunches; ++launch)
        selection.launchWithWorkspace(argsOf(trial), workspace, stream);
    });
  }
  for (int replay = 0; replay < kReplays; ++replay)
    for (int i = 0; i < kStreams; ++i)
      graphs[i].launch(streams[i]);
  for (int i = 0; i < kStreams; ++i)
    EXPECT_TRUE(isExact(trials[i].findFault(streams[i])));
}

TOPK_RUN_ON(Workspaces, withoutCpu(nativeDevices()));
TOPK_RUN_ON(CompetingGrids, nativeGpu());

} // namespace
