// The fixture of the result tests. The last part of a test's name begins with
// its device, so `--gtest_filter='*/cuda*'` selects the GPU's tests.
//
// A kernel is compiled for each pair of options and schedule, and that is most
// of the running time. Tests of options therefore share `kSmallPlan`.

#ifndef TOPK_TEST_DEVICE_DEVICETEST_H
#define TOPK_TEST_DEVICE_DEVICETEST_H

#include "Support/Trial.h"

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

namespace topk::test {

inline constexpr ElementType kF32 = ElementType::F32;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A few thousand scores fill its buffers, and it is quick to emulate.
inline constexpr Plan kSmallPlan{
    {.threads = 128, .loads = 2, .capacity = 1024, .sortCapacity = 256}};

/// For many short rows.
inline constexpr Plan kWarpPlan{{.threads = 32,
                                 .loads = 1,
                                 .capacity = 128,
                                 .sortCapacity = 64,
                                 .rowsPerBlock = 2,
                                 .registers = true}};

/// Three blocks of a grid, which also sort together.
inline constexpr Plan kGridPlan{{.threads = 64,
                                 .loads = 2,
                                 .capacity = 1024,
                                 .sortCapacity = 16,
                                 .grid = true,
                                 .longSorts = true},
                                3};

/// Eight lanes for each row. It is slow to find more than 16 entries.
inline constexpr Plan kNetworkPlan{{.threads = 8,
                                    .loads = 2,
                                    .capacity = 16,
                                    .sortCapacity = 16,
                                    .rowsPerBlock = 4,
                                    .method = SelectMethod::Network}};

struct DeviceModel {
  enum class Kind { Emulator, Cpu, Gpu };

  std::string name;
  Kind kind;
  /// What an emulator models, or the most of a GPU that is used.
  std::optional<DeviceLimits> limits;
};

using Models = std::vector<DeviceModel>;

Models allDevices();
Models gpus();
/// An emulator that has clusters, the CPU, and the GPU as it is.
Models nativeDevices();
Models nativeGpu();
/// For tests of what only a GPU's kernels have.
Models withoutCpu(Models models);

/// A device, and which of a suite's variants to run on it.
struct Configuration {
  DeviceModel model;
  size_t variant;
  std::string name;

  friend void PrintTo(const Configuration &configuration, std::ostream *out) {
    *out << configuration.name;
  }
};

std::vector<Configuration>
onEach(const Models &models, const std::vector<std::string> &variants = {""});

template <typename Variants>
std::vector<std::string> namesOf(const Variants &variants) {
  std::vector<std::string> names;
  names.reserve(variants.size());
  for (const auto &variant : variants)
    names.emplace_back(variant.name);
  return names;
}

/// Runs a suite with the arguments of `onEach`.
#define TOPK_RUN_ON(Suite, ...)                                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(onEach(__VA_ARGS__)),    \
                           testing::PrintToStringParamName())

using Indices = std::vector<int64_t>;

/// The indices in [begin, end).
Indices range(int64_t begin, int64_t end);
Indices operator+(Indices first, const Indices &second);

class DeviceTest : public testing::TestWithParam<Configuration> {
protected:
  /// Without a GPU, skips a GPU's test; under TOPK_REQUIRE_GPU=1, fails it.
  void SetUp() override;

  bool isGpu() const { return GetParam().model.kind == DeviceModel::Kind::Gpu; }
  bool isCpu() const { return GetParam().model.kind == DeviceModel::Kind::Cpu; }
  /// Opens another device of this test's kind.
  std::unique_ptr<Device>
  openDevice(const std::optional<DeviceLimits> &limits) const;

  /// `kSmallPlan` on three blocks, if the device has clusters or is a CPU.
  Plan clusterPlan() const;

  /// Runs the case once against the oracle.
  Trial expectExact(const Case &description);
  /// Runs it again with a capacity of 0.
  void expectExactWithAndWithoutBuffers(const Case &description);
  /// Runs it again with capacities of 0, 1, and each row's number of candidates
  /// with its two neighbours.
  Trial expectExactAtAnyCapacity(const Case &description);
  /// Also holds every row to a known answer, given in ascending order, so that
  /// a mistake which the oracle shared would show.
  void expectSelected(const Case &description, const Indices &answer);

  /// The first two of those, for the other programs.
  Trial expectAnswer(const Call &call);
  Trial expectAnswerWithAndWithoutBuffers(const Call &call);

  /// Calls `body` with a row from each distribution, and names it in failures.
  void forEachRow(std::span<const Distribution> distributions, ElementType type,
                  int32_t columns, const std::function<void(Row)> &body);
  /// The same, for the benchmark's distributions and the hostile ones.
  void forEveryDistribution(ElementType type, int32_t columns,
                            const std::function<void(Row)> &body);

  /// All tests on a device share these, and with them the compiled kernels.
  Device *device = nullptr;
  std::shared_ptr<Executor> executor;
  Random random;

private:
  void expectRun(Trial &trial, std::optional<int32_t> capacity = std::nullopt);
};

/// For `EXPECT_TRUE(isExact(trial.run(...)))`.
testing::AssertionResult isExact(const std::optional<std::string> &fault);

} // namespace topk::test

#endif // TOPK_TEST_DEVICE_DEVICETEST_H
