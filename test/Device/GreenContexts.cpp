// Prepared calls on a green context, which is a few of a GPU's multiprocessors.

#include "CudaContext.h"
#include "CudaHelpers.h"
#include "DeviceBuffer.h"
#include "ServingTest.h"

using namespace topk;
using namespace topk::test;
using cuda::driver;

namespace {

/// A green context of GPU 0, and a stream of it.
struct Green {
  Green(unsigned multiprocessors, unsigned splitFlags) {
    // CUdevResource, whose contents only the driver reads.
    using Resource = std::array<uint64_t, 64>;
    constexpr int kMultiprocessorResource = 1;
    constexpr unsigned kDefaultStream = 1, kNonBlocking = 1;
    cuda::DeviceHandle gpu = cuda::findDevice(0);
    Resource whole{}, part{};
    unsigned parts = 1;
    void *description = nullptr;
    callDriver("cuDeviceGetDevResource", gpu, &whole, kMultiprocessorResource);
    callDriver("cuDevSmResourceSplitByCount", &part, &parts, &whole,
               static_cast<Resource *>(nullptr), splitFlags, multiprocessors);
    callDriver("cuDevResourceGenerateDesc", &description, &part, 1U);
    callDriver("cuGreenCtxCreate", &handle, description, gpu, kDefaultStream);
    callDriver("cuCtxFromGreenCtx", &context, handle);
    callDriver("cuGreenCtxStreamCreate", &stream, handle, kNonBlocking, 0);
  }
  Green(const Green &) = delete;
  Green &operator=(const Green &) = delete;
  ~Green() {
    driver().streamDestroy.unchecked(stream);
    cuda::Call<cuda::GreenContext>(driver().library, "cuGreenCtxDestroy")
        .unchecked(handle);
  }

  cuda::GreenContext handle = nullptr;
  cuda::Context context = nullptr;
  Stream stream = nullptr;
};

class GreenContexts : public ServingTest {
protected:
  void SetUp() override {
    ServingTest::SetUp();
    if (device && !driver().streamGetGreenContext)
      GTEST_SKIP() << "the driver has no green contexts";
  }

  /// With few rows, the planner chooses the largest clusters that there are.
  Trial makeTrial(int32_t rows) {
    return {*device,
            {.k = kK,
             .rows = {normal(kF32, kColumns, random)},
             .batch = rows,
             .optionalOutputs = false}};
  }

  static constexpr int32_t kColumns = 262144, kK = 512;
  static constexpr topk_shapes kShapes{0, 1, 16, kColumns, kColumns, kK, kK};
};

TEST_P(GreenContexts, AFrozenRuntimeRunsOnThem) {
  // This flag gives multiprocessors that can form only the smallest clusters.
  constexpr unsigned kIgnoreCoscheduling = 1;
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  selection.prepare(kShapes);
  runtime.freeze();
  for (auto [multiprocessors, flags] :
       {std::pair{8U, 0U}, {16U, 0U}, {4U, kIgnoreCoscheduling}})
    for (int32_t rows : {1, 16}) {
      SCOPED_TRACE(testing::Message()
                   << rows << " rows on " << multiprocessors);
      Green green(multiprocessors, flags);
      Trial trial = makeTrial(rows);
      EXPECT_TRUE(run(selection, trial, green.stream));

      trial.poisonOutputs();
      driver().contextPush({}, green.context);
      EXPECT_NO_THROW(selection.launch(argsOf(trial)));
      driver().streamSynchronize({}, nullptr);
      driver().contextPop({}, &green.context);
      EXPECT_TRUE(isExact(trial.findFault())) << "on the default stream";
    }
  // The green contexts are gone, which must not matter.
  runtime.checkHealth();
}

TEST_P(GreenContexts, WhatOnePreparesServesAnotherEvenInACapture) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  selection.prepare(kShapes, Green(16, 0).stream);
  runtime.freeze();
  Trial trial = makeTrial(2);
  EXPECT_TRUE(run(selection, trial));

  Green green(8, 0);
  CudaGraph graph(green.stream,
                  [&] { selection.launch(argsOf(trial), green.stream); });
  trial.poisonOutputs();
  graph.launch(green.stream);
  EXPECT_TRUE(isExact(trial.findFault(green.stream)));
}

TEST_P(GreenContexts, AGridShrinksToTheirMultiprocessors) {
  constexpr int32_t kLong = 1 << 20;
  Runtime runtime = makeRuntime();
  Selection selection(runtime);
  size_t bytes =
      selection.prepareWithWorkspace({0, 1, 12, kLong, kLong, kK, kK});
  ASSERT_GT(bytes, 0U);
  DeviceBuffer workspace(*device, bytes);
  Green green(8, 0);
  for (int32_t rows : {1, 3, 12}) {
    Trial trial(*device, {.k = kK,
                          .rows = {normal(kF32, kLong, random)},
                          .batch = rows,
                          .optionalOutputs = false});
    trial.poisonOutputs();
    selection.launchWithWorkspace(argsOf(trial),
                                  {.data = workspace.data(), .bytes = bytes},
                                  green.stream);
    EXPECT_TRUE(isExact(trial.findFault(green.stream))) << rows << " rows";
  }
}

TOPK_RUN_ON(GreenContexts, nativeGpu());

} // namespace
