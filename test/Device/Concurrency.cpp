// Selections beside other threads, streams and kernels.

#include "CudaHelpers.h"
#include "DeviceTest.h"
#include "topk/Support/Error.h"

#include <cstdlib>
#include <future>
#include <iostream>

using namespace topk;
using namespace topk::test;
using namespace std::chrono_literals;

namespace {

class Threads : public DeviceTest {};

TEST_P(Threads, TheFirstCallsComeFromNewThreads) {
  // A new executor, so that the threads also race to compile and load.
  auto fresh = std::make_shared<Executor>(*device);
  auto start = [&] {
    Case description{
        .k = 50, .rows = {normal(kF32, 3000, random)}, .plan = kSmallPlan};
    return std::async(std::launch::async, [&, description] {
      return Trial(*device, description).run(fresh);
    });
  };
  auto first = start();
  auto second = start();
  EXPECT_TRUE(isExact(first.get()));
  EXPECT_TRUE(isExact(second.get()));
}

TOPK_RUN_ON(Threads, allDevices());

/// The planner's, and a grid that asks for the whole GPU.
std::vector<std::optional<Plan>> listPlans() {
  return {std::nullopt, Plan{{.threads = 1024, .capacity = 8192, .grid = true},
                             kMaxGridTeam}};
}

class Streams : public DeviceTest {
protected:
  /// Few long rows, which the planner splits where there are clusters. The
  /// kernel is loaded on return, so that the next launch is prompt.
  Trial prepare(int32_t batch, const std::optional<Plan> &plan = std::nullopt) {
    Trial trial = expectExact({.k = 2048,
                               .rows = {normal(kF32, 131072, random)},
                               .limits = {131072, 70001},
                               .batch = batch,
                               .plan = plan});
    trial.poisonOutputs();
    return trial;
  }
};

TEST_P(Streams, TwoRunTheSameKernelAtOnce) {
  for (const std::optional<Plan> &plan : listPlans()) {
    Trial first = prepare(4, plan);
    Trial second = prepare(4, plan);
    CudaStream one;
    CudaStream other;
    // Under racecheck each launch takes a second, so it can ask for fewer.
    const char *asked = std::getenv("TOPK_TEST_ROUNDS");
    for (int run = asked ? std::stoi(asked) : 100; run > 0; --run) {
      first.launch(executor, one);
      second.launch(executor, other);
    }
    EXPECT_TRUE(isExact(first.findFault(one)));
    EXPECT_TRUE(isExact(second.findFault(other)));
  }
}

TEST_P(Streams, ALongKernelHoldsMostOfTheGpu) {
  for (const std::optional<Plan> &plan : listPlans()) {
    Trial trial = prepare(8, plan);
    SlowCopy neighbour(*device);
    CudaStream busy;
    CudaStream ours;
    neighbour.launch(busy, 2 * device->limits().multiprocessors - 8, 100ms);
    trial.launch(executor, ours);
    EXPECT_TRUE(isExact(trial.findFault(ours)));
    device->synchronize(busy);
  }
}

TEST_P(Streams, ASlowProducersDataIsSeen) {
  Trial trial = prepare(2);
  SlowCopy producer(*device);
  CudaStream stream;
  const SelectArguments &arguments = trial.deviceArguments();
  for (const MatrixRef &input : {arguments.scores, arguments.limits}) {
    std::vector<std::byte> contents(sizeof(float) * input.rows * input.columns);
    std::vector<std::byte> zeros = contents;
    device->download(contents.data(), input.data, contents.size());
    device->upload(input.data, zeros.data(), zeros.size());
    DeviceBuffer source(*device, contents);
    trial.poisonOutputs();

    producer.launch(stream, 1, 20ms, input.data, source.data(),
                    std::ssize(contents));
    trial.launch(executor, stream);
    EXPECT_TRUE(isExact(trial.findFault(stream)));
  }
}

TEST_P(Streams, ALostContextIsNamed) {
  // The child starts the program anew, since a context does not survive a fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto selectAfterAnIllegalAccess = [&] {
    Trial trial = prepare(2);
    SlowCopy stray(*device);
    stray.launch(nullptr, 1, 0ms, nullptr, nullptr, 4);
    try {
      trial.run(executor);
    } catch (const Error &error) {
      std::cerr << error.what() << '\n';
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(selectAfterAnIllegalAccess(), testing::ExitedWithCode(0),
              "context is lost.*restart");
}

TOPK_RUN_ON(Streams, gpus());

} // namespace
