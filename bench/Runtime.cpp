// Measures what the runtime costs the host: preparing a kernel, and launching.

#include "CudaDevice.h"
#include "DeviceBuffer.h"
#include "KernelFamily.h"
#include "Planner.h"
#include "topk/topk.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sys/wait.h>
#include <unistd.h>

using namespace topk;
using cuda::driver;

namespace {
struct Subject {
  const char *name;
  Shape shape;
  topk_select_options options;
  /// Whether every batch up to the shape's is prepared, as a server does.
  bool isEveryBatch = false;
};
} // namespace

constexpr auto kSubjects =
    std::to_array<Subject>({{"routing", {128, 256, 8}, {}},
                            {"short rows", {256, 8192, 512}, {.windows = 1}},
                            {"long rows", {256, 131072, 2048}, {.windows = 1}},
                            {"logits, sorted",
                             {8, 151936, 50},
                             {.order = TOPK_ORDER_VALUE, .values = 1}},
                            {"the whole GPU, sorted",
                             {1, 1 << 27, 100000},
                             {.order = TOPK_ORDER_VALUE, .values = 1}},
                            {"logits, sorted, every batch",
                             {512, 151936, 50},
                             {.order = TOPK_ORDER_VALUE, .values = 1},
                             true}});

template <typename Function>
static double timeMicroseconds(Function function) {
  auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now() - start)
      .count();
}

/// Runs `body` in a process that has loaded neither the driver nor the
/// compiler.
template <typename Body>
static void inNewProcess(Body body) {
  std::fflush(stdout);
  if (fork() == 0) {
    int status = EXIT_SUCCESS;
    try {
      body();
    } catch (const std::exception &error) {
      std::fprintf(stderr, "error: %s\n", error.what());
      status = EXIT_FAILURE;
    }
    std::exit(status);
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0)
    throw std::runtime_error("a measurement failed");
}

static void timePrepare(const Subject &subject, const std::string &folder,
                        bool cached) {
  // Subjects share some kernels, so each has its own caches. The driver's must
  // be on.
  std::string cache = folder + "/" + subject.name;
  setenv("CUDA_CACHE_PATH", (cache + "/driver").c_str(), 1);
  unsetenv("CUDA_CACHE_DISABLE");
  // An engine has its context already.
  std::unique_ptr<Device> device = createCudaDevice();
  auto [rows, columns, k] = subject.shape;
  Runtime runtime(
      {.cache_dir = cache.c_str(), .cache_bytes = int64_t{1} << 30});
  Selection selection(runtime, subject.options);
  double time = timeMicroseconds([&] {
    selection.prepareWithWorkspace(
        {0, subject.isEveryBatch ? 1 : rows, rows, columns, columns, k, k});
  });
  topk_counters counters = runtime.counters();
  if ((counters.compiles == 0) != cached ||
      (counters.cache_hits != 0) != cached)
    throw std::runtime_error("the kernel did not come from where it should");
  if (!cached)
    std::printf(" %d |", static_cast<int>(counters.compiles));
  std::printf(" %.1f |", time / 1000);
}

/// Returns a function that launches the planned kernel with nothing but
/// cuLaunchKernelEx. `arguments` must outlive it.
static auto bareLaunch(const Device &device, const Shape &shape,
                       std::span<Argument> arguments, Stream stream) {
  ProgramName name{"select"};
  KernelFamily family(name, describeProgram(name));
  Schedule schedule =
      planKernel(family.signature, shape, device.limits()).schedule;
  Binary binary = family.compile(schedule, device.limits().target, Stage::Ptx);
  cuda::Module module = nullptr;
  cuda::Function function = nullptr;
  driver().moduleLoad({}, &module, binary.code.c_str(), 0, nullptr, nullptr);
  driver().moduleGetFunction({}, &function, module, binary.name.c_str());

  static cuda::LaunchAttribute dependent{
      cuda::LaunchAttribute::Kind::ProgrammaticStreamSerialization, {1}};
  cuda::LaunchConfig config{
      {static_cast<unsigned>(countBlocks(shape.rows, schedule.rowsPerBlock)), 1,
       1},
      {static_cast<unsigned>(binary.threads), 1, 1},
      static_cast<unsigned>(binary.sharedBytes),
      stream,
      &dependent,
      binary.dependentLaunch};
  // A MatrixArgument begins with the matrix that the kernel takes.
  std::vector<void *> parameters;
  for (Argument &argument : arguments)
    parameters.push_back(
        std::visit([](auto &value) -> void * { return &value; }, argument));
  return [=]() mutable {
    driver().launchKernel({}, &config, function, parameters.data(), nullptr);
  };
}

static void timeLaunch() {
  // The GPU keeps up with so small a kernel, so the queue never fills.
  constexpr Shape kShape{4, 256, 8};
  constexpr int kLaunches = 200, kRounds = 201;
  std::unique_ptr<Device> device = createCudaDevice();
  cuda::Context context = nullptr;
  Stream stream = nullptr;
  driver().primaryContextRetain({}, &context, cuda::findDevice(0));
  driver().contextPush({}, context);
  driver().streamCreate({}, &stream, 0);

  auto [rows, columns, k] = kShape;
  DeviceBuffer scores(*device,
                      std::vector<std::byte>(sizeof(float) * rows * columns));
  DeviceBuffer indices(*device, sizeof(int32_t) * rows * k);
  auto arguments = std::to_array<Argument>(
      {MatrixArgument{denseMatrix(scores.data(), rows, columns)},
       MatrixArgument{denseMatrix(indices.data(), rows, k)}, /*pad_index=*/-1,
       kNoCapacityCap, rows});
  auto bare = bareLaunch(*device, kShape, arguments, stream);

  Runtime runtime({.cache_bytes = -1,
                   .dependent_launch = TOPK_SWITCH_ON,
                   .debug_sync = TOPK_SWITCH_OFF});
  Selection selection(runtime);
  auto ours = [&] {
    selection.launch(
        {.scores = topk_dense(scores.data(), kShape.rows, kShape.columns),
         .indices = topk_dense(indices.data(), kShape.rows, kShape.k)},
        stream);
  };

  auto timeRound = [&](auto &launch) {
    device->synchronize(stream);
    return timeMicroseconds([&] {
             for (int count = 0; count < kLaunches; ++count)
               launch();
           }) /
           kLaunches;
  };
  std::array<double, kRounds> bareTimes, ourTimes;
  for (int round = 0; round < kRounds; ++round) {
    bareTimes[round] = timeRound(bare);
    ourTimes[round] = timeRound(ours);
  }
  device->synchronize(stream);
  std::ranges::sort(bareTimes);
  std::ranges::sort(ourTimes);
  std::printf(
      "\n| Launch on %s | Host time, us |\n|---|---:|\n"
      "| `cuLaunchKernelEx` | %.2f |\n| `topk_selection_launch` | %.2f |\n",
      device->name().c_str(), bareTimes[kRounds / 2], ourTimes[kRounds / 2]);
}

static void measure(const char *cache) {
  std::puts(
      "| Selection | Shape | k | Kernels | Cold prepare, ms | Cached, ms |\n"
      "|---|---|---:|---:|---:|---:|");
  for (const Subject &subject : kSubjects) {
    auto [rows, columns, k] = subject.shape;
    std::printf("| %s | %d x %d | %d |", subject.name, rows, columns, k);
    for (bool cached : {false, true})
      inNewProcess([&] { timePrepare(subject, cache, cached); });
    std::puts("");
  }
  inNewProcess(timeLaunch);
}

int main() {
  int status = EXIT_SUCCESS;
  std::error_code ignored;
  std::string cache =
      std::filesystem::temp_directory_path(ignored) / "topk-bench-XXXXXX";
  try {
    if (!mkdtemp(cache.data()))
      throw std::runtime_error("cannot create " + cache);
    measure(cache.c_str());
  } catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    status = EXIT_FAILURE;
  }
  std::filesystem::remove_all(cache, ignored);
  return status;
}
