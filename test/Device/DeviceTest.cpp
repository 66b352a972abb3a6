// Opens the devices, and holds the checks that the result tests share.

#include "DeviceTest.h"

#include "CpuDevice.h"
#include "CudaDevice.h"
#include "EmulatorDevice.h"
#include "Support/Plans.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <set>
#include <string_view>

using namespace topk;
using namespace topk::test;

using Kind = DeviceModel::Kind;

static DeviceLimits smallWithoutClusters(int sm) {
  DeviceLimits limits = typicalLimits(*findArchitecture(sm));
  limits.target.sharedBytes = 101376;
  return limits;
}

Models test::nativeDevices() {
  return {{"emulator_sm90", Kind::Emulator, typicalLimits(*findArchitecture(90))},
          {"cpu", Kind::Cpu, std::nullopt},
          {"cuda_native", Kind::Gpu, std::nullopt}};
}

Models test::nativeGpu() { return {nativeDevices().back()}; }

Models test::allDevices() {
  Models models = nativeDevices();
  models.push_back({"emulator_sm89", Kind::Emulator, smallWithoutClusters(89)});
  models.push_back({"cuda_sm80", Kind::Gpu, smallWithoutClusters(80)});
  models.push_back({"cuda_sm89", Kind::Gpu, smallWithoutClusters(89)});
  return models;
}

Models test::gpus() {
  Models models = allDevices();
  std::erase_if(models, [](const DeviceModel &model) { return model.kind != Kind::Gpu; });
  return models;
}

Models test::withoutCpu(Models models) {
  std::erase_if(models, [](const DeviceModel &model) { return model.kind == Kind::Cpu; });
  return models;
}

std::vector<Configuration>
test::onEach(const Models &models, const std::vector<std::string> &variants) {
  std::vector<Configuration> configurations;
  for (const DeviceModel &model : models)
    for (size_t at = 0; at < variants.size(); ++at)
      configurations.push_back(
          {model, at,
           model.name + (variants[at].empty() ? "" : "_") + variants[at]});
  return configurations;
}

Indices test::range(int64_t begin, int64_t end) {
  Indices indices(end - begin);
  std::iota(indices.begin(), indices.end(), begin);
  return indices;
}

Indices test::operator+(Indices first, const Indices &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

testing::AssertionResult
test::isExact(const std::optional<std::string> &fault) {
  return fault ? testing::AssertionFailure() << *fault
               : testing::AssertionSuccess();
}

std::unique_ptr<Device>
DeviceTest::openDevice(const std::optional<DeviceLimits> &limits) const {
  if (isGpu())
    return createCudaDevice(0, limits);
  if (isCpu())
    return createCpu(kCpuThreads);
  EmulatorOptions options{.check = true};
  options.limits = limits.value_or(options.limits);
  // The models then run their threads in different orders.
  options.seed = options.limits.target.sm;
  return createEmulator(options);
}

static bool isGpuRequired() {
  const char *setting = std::getenv("TOPK_REQUIRE_GPU");
  return setting && std::string_view(setting) == "1";
}

void DeviceTest::SetUp() {
  struct Shared {
    std::unique_ptr<Device> device;
    std::shared_ptr<Executor> executor;
  };
  // Never destroyed, since the libraries behind a device go first at exit.
  static auto &opened = *new std::map<std::string, Shared>;

  const DeviceModel &model = GetParam().model;
  Shared &shared = opened[model.name];
  if (!shared.device) {
    try {
      shared.device = openDevice(model.limits);
    } catch (const Error &error) {
      if (isGpu() && error.kind() == ErrorKind::Unavailable && !isGpuRequired())
        GTEST_SKIP() << error.what();
      FAIL() << error.what();
    }
    shared.executor = std::make_shared<Executor>(*shared.device);
  }
  device = shared.device.get();
  executor = shared.executor;
}

Plan DeviceTest::clusterPlan() const {
  Plan plan = kSmallPlan;
  plan.schedule.cluster = device->limits().maxClusterSize > 1 || isCpu();
  plan.clusterSize = plan.schedule.cluster ? 3 : 1;
  return plan;
}

/// Turns an exception, such as a report of the emulator's, into a fault, so
/// that the failure says which input caused it.
void DeviceTest::expectRun(Trial &trial, std::optional<int32_t> capacity) {
  std::optional<std::string> fault;
  try {
    fault = trial.run(executor, capacity);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Device)
      throw;
    fault = error.what();
  }
  EXPECT_TRUE(isExact(fault))
      << trial.describe()
      << (capacity ? ", capacity " + std::to_string(*capacity) : "");
}

Trial DeviceTest::expectExact(const Case &description) {
  Trial trial(*device, description);
  expectRun(trial);
  return trial;
}

void DeviceTest::expectExactWithAndWithoutBuffers(const Case &description) {
  Trial trial = expectExact(description);
  expectRun(trial, 0);
}

Trial DeviceTest::expectExactAtAnyCapacity(const Case &description) {
  Trial trial = expectExact(description);
  std::set<int32_t> capacities = {0, 1};
  for (const RowTrace &trace : trial.traces())
    if (trace.candidates > 0)
      capacities.insert(
          {trace.candidates - 1, trace.candidates, trace.candidates + 1});
  // A test that has failed would only repeat itself.
  for (auto at = capacities.begin(); at != capacities.end() && !HasFailure();
       ++at)
    expectRun(trial, *at);
  return trial;
}

void DeviceTest::expectSelected(const Case &description,
                                const Indices &answer) {
  Trial trial = expectExactAtAnyCapacity(description);
  int32_t rows = trial.deviceArguments().scores.rows;
  for (int32_t row = 0; row < rows && !HasFailure(); ++row) {
    Indices selected = trial.indices(row);
    std::ranges::sort(selected);
    EXPECT_EQ(selected, answer) << trial.describe() << ", row " << row;
  }
}

Trial DeviceTest::expectAnswer(const Call &call) {
  Trial trial = Trial::ofCall(*device, call);
  expectRun(trial);
  return trial;
}

Trial DeviceTest::expectAnswerWithAndWithoutBuffers(const Call &call) {
  Trial trial = expectAnswer(call);
  expectRun(trial, 0);
  return trial;
}

void DeviceTest::forEachRow(std::span<const Distribution> distributions,
                            ElementType type, int32_t columns,
                            const std::function<void(Row)> &body) {
  for (const Distribution &distribution : distributions) {
    SCOPED_TRACE(distribution.name);
    body(distribution.draw(type, columns, random));
  }
}

void DeviceTest::forEveryDistribution(ElementType type, int32_t columns,
                                      const std::function<void(Row)> &body) {
  forEachRow(benchmarkDistributions(), type, columns, body);
  forEachRow(hostileDistributions(), type, columns, body);
}
