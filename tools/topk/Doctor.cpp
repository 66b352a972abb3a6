// `topk doctor`: shows what the runtime finds on this machine, and tests it.

#include "Commands.h"
#include "CompilerProcess.h"
#include "CpuDevice.h"
#include "CudaDevice.h"
#include "DeviceBuffer.h"
#include "DiskCache.h"
#include "EmulatorDevice.h"
#include "Field.h"
#include "Spellings.h"
#include "topk/Reference/Compare.h"
#include "topk/topk.hpp"

#include <cstdlib>

using namespace topk;
using namespace topk::command;

namespace {
struct Tally {
  int passed = 0;
  int failed = 0;
};
} // namespace

/// Selects through the C API, as an engine does, and compares with the oracle.
static void testSelection(const std::string &name, Device &memory) {
  // On a GPU that has clusters, rows this long and few are split.
  constexpr int32_t kRows = 2, kColumns = 70001, kK = 50;
  std::vector<float> scores(size_t{kRows} * kColumns);
  for (uint32_t at = 0; at < scores.size(); ++at)
    scores[at] = static_cast<float>(at * 0x9E3779B9 >> 18);
  DeviceBuffer input(memory, std::as_bytes(std::span(scores)));
  DeviceBuffer output(memory,
                      std::vector<std::byte>(sizeof(int32_t) * kRows * kK));

  // Without the cache, the compiler is tested too.
  Runtime runtime({.device = name.c_str(), .cache_bytes = -1});
  Selection(runtime, {.order = TOPK_ORDER_VALUE})
      .launch({.scores = topk_dense(input.data(), kRows, kColumns),
               .indices = topk_dense(output.data(), kRows, kK)});
  std::vector<std::byte> indices = output.download();
  runtime.checkHealth();
  if (std::optional<std::string> difference = reference::findDifference(
          {.order = Order::Value},
          {.scores = denseMatrix(scores.data(), kRows, kColumns),
           .indices = denseMatrix(indices.data(), kRows, kK)}))
    throw Error(ErrorKind::Device, *difference);
}

static void runSelfTest(const std::string &name,
                        const std::function<std::unique_ptr<Device>()> &open,
                        Tally &tally) {
  field("  self-test") << std::flush;
  try {
    testSelection(name, *open());
    std::cout << "passed\n";
    ++tally.passed;
  } catch (const std::exception &error) {
    std::cout << "FAILED: " << error.what() << '\n';
    ++tally.failed;
  }
}

/// Runs `show`, which ends a line. A part that is missing is no failure, and
/// one that fails does not keep the others from being examined.
static bool showIfPresent(const std::string &name, Tally &tally,
                          const std::function<void()> &show) {
  field(name);
  try {
    show();
    return true;
  } catch (const Error &error) {
    bool missing = error.kind() == ErrorKind::Unavailable;
    std::cout << (missing ? "unavailable: " : "FAILED: ") << error.what()
              << '\n';
    tally.failed += missing ? 0 : 1;
    return false;
  }
}

static void printGpu(const GpuDescription &gpu) {
  const auto &[target, multiprocessors, maxClusterSize] = gpu.limits;
  std::cout << gpu.name << ", " << spellArchitecture(gpu.sm) << '\n';
  field("  compiled as") << spellArchitecture(target.sm) << '\n';
  field("  multiprocessors") << multiprocessors << '\n';
  field("  shared memory") << target.sharedBytes << " bytes per block\n";
  bool dependent = findArchitecture(target.sm)->hasDependentLaunch();
  field("  features") << (maxClusterSize > 1 ? "" : "no ") << "clusters, "
                      << (dependent ? "" : "no ") << "dependent launch\n";
}

static void examineGpus(Tally &tally) {
  int count = 0;
  showIfPresent("driver", tally, [&] {
    count = cuda::countDevices();
    std::cout << "for CUDA " << cuda::describeVersion() << ", with " << count
              << (count == 1 ? " GPU\n" : " GPUs\n");
  });
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    std::string name = "cuda:" + std::to_string(ordinal);
    if (showIfPresent(name, tally,
                      [&] { printGpu(describeCudaDevice(ordinal)); }))
      runSelfTest(name, [&] { return createCudaDevice(ordinal); }, tally);
  }
}

static void examineCache(const CacheSettings &settings) {
  if (!settings.isOn()) {
    field("cache") << "off\n";
    return;
  }
  DiskCache cache(settings);
  auto [entries, bytes] = cache.measure();
  field("cache") << settings.folder << '\n';
  field("  entries") << entries << ", in " << bytes << " of "
                     << settings.mostBytes << " bytes\n";
  std::error_code error = cache.probe();
  field("  writable") << (error ? "no: " + error.message() : "yes") << '\n';
}

void command::runDoctor() {
  Settings settings = readSettings();
  field("topk") << topk_version() << '\n';
  Tally tally;
  showIfPresent("compiler", tally,
                [] { std::cout << "build " + compilerBuild() + '\n'; });
  examineCache(settings.cache);
  for (const Variable &variable : kVariables)
    if (const char *value = std::getenv(variable.name))
      field("environment") << variable.name << '=' << value << '\n';

  examineGpus(tally);
  auto openCpu = [&] { return createCpu(settings.cpuThreads); };
  if (showIfPresent("cpu", tally, [&] {
        std::string name = openCpu()->limits().target.name();
        std::cout << name << '\n';
        field("  threads") << settings.cpuThreads << '\n';
      }))
    runSelfTest("cpu", openCpu, tally);
  if (showIfPresent("emulator", tally,
                    [] { std::cout << createEmulator()->name() << '\n'; }))
    runSelfTest("emulator", [] { return createEmulator(); }, tally);
  std::cout.flush();
  if (tally.failed != 0)
    throw Error(ErrorKind::Device, "a part of the examination failed");
  if (tally.passed == 0)
    throw Error(ErrorKind::Unavailable, "there is no device to run on");
}
