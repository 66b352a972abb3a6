// The C API's errors, common structs, and runtime.

#include "Api.h"

#include "CpuDevice.h"
#include "CudaPlatform.h"
#include "EmulatorDevice.h"

#include <charconv>
#include <cstdio>

using namespace topk;
using namespace topk::api;
using std::to_string;

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

/// A fixed buffer takes a message even when no memory is left.
static thread_local std::array<char, 4096> lastError;

static topk_status report(topk_status status, const char *message) {
  std::snprintf(lastError.data(), lastError.size(), "%s", message);
  return status;
}

static topk_status statusOf(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::BadInput:
    return TOPK_ERROR_BAD_ARGUMENT;
  case ErrorKind::Unavailable:
    return TOPK_ERROR_UNAVAILABLE;
  case ErrorKind::Compilation:
    return TOPK_ERROR_COMPILATION;
  case ErrorKind::Device:
    return TOPK_ERROR_DEVICE;
  case ErrorKind::NotPrepared:
    return TOPK_ERROR_NOT_PREPARED;
  case ErrorKind::BadBundle:
    return TOPK_ERROR_BAD_BUNDLE;
  case ErrorKind::ContextLost:
    return TOPK_ERROR_CONTEXT_LOST;
  case ErrorKind::KernelFault:
    return TOPK_ERROR_KERNEL_FAULT;
  case ErrorKind::OutOfMemory:
    return TOPK_ERROR_OUT_OF_MEMORY;
  case ErrorKind::Cancelled:
    return TOPK_ERROR_CANCELLED;
  }
  return TOPK_ERROR_INTERNAL;
}

topk_status api::reportException() noexcept {
  try {
    throw;
  } catch (const Error &error) {
    return report(statusOf(error.kind()), error.what());
  } catch (const std::bad_alloc &) {
    return report(TOPK_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception &error) {
    return report(TOPK_ERROR_INTERNAL, error.what());
  } catch (...) {
    return report(TOPK_ERROR_INTERNAL, "an unknown exception was thrown");
  }
}

const char *topk_last_error() { return lastError.data(); }

const char *topk_version() { return TOPK_VERSION; }

//===----------------------------------------------------------------------===//
// Structs
//===----------------------------------------------------------------------===//

size_t api::commonBytes(const char *name, size_t theirs, size_t ours,
                        size_t firstBytes) {
  // No struct will grow this large, so such a size was never set.
  constexpr size_t kMostBytes = 4096;
  if (theirs < firstBytes || theirs > kMostBytes ||
      theirs % alignof(size_t) != 0)
    refuse(name, "has a size of " + to_string(theirs) +
                     "; set it to the struct's sizeof");
  return std::min(theirs, ours);
}

void api::requireZeroTail(const char *name, const void *theirs, size_t begin,
                          size_t end) {
  const auto *bytes = static_cast<const char *>(theirs);
  if (std::any_of(bytes + begin, bytes + end, std::identity()))
    refuse(name, "sets a field that needs a newer topk than " TOPK_VERSION);
}

static_assert(static_cast<int>(ElementType::F8E5M2) + 1 == TOPK_TYPE_F8E5M2);

ElementType api::readType(const char *name, int64_t type,
                          ElementType otherwise) {
  if (type < TOPK_TYPE_DEFAULT || type > TOPK_TYPE_F8E5M2)
    refuse(name, "has the type " + to_string(type) + ", which is no topk_type");
  return type == TOPK_TYPE_DEFAULT ? otherwise
                                   : static_cast<ElementType>(type - 1);
}

MatrixRef api::readMatrix(const char *name, const topk_matrix &matrix) {
  // The binder judges negative extents, since it knows what each one means.
  auto rows = static_cast<int32_t>(matrix.rows);
  auto columns = static_cast<int32_t>(matrix.columns);
  if (rows != matrix.rows || columns != matrix.columns)
    refuse(name, "is " + to_string(matrix.rows) + " x " +
                     to_string(matrix.columns) +
                     ", but each extent must be from 0 to 2^31 - 1");
  return {matrix.data, matrix.row_stride, matrix.column_stride, rows, columns};
}

size_t api::prepare(Dispatcher &dispatcher, const topk_shapes *shapes,
                    Stream stream, Workspace workspace) {
  topk_shapes given = readStruct("shapes", shapes, /*firstBytes=*/56);
  ShapeRange possible = shapesOf(dispatcher.signature()), range = possible;
  auto read = [&](const ShapeAxis &axis, int64_t least, int64_t most) {
    // An axis with one possible value gets that, whatever the caller says.
    if (possible.least.*axis.extent == possible.most.*axis.extent)
      return;
    std::string name = axis.name;
    if (least < 0 || least > most || most > INT32_MAX)
      refuse("shapes", "must have 0 <= min_" + name + " <= max_" + name +
                           " < 2^31, but they are " + to_string(least) +
                           " and " + to_string(most));
    range.least.*axis.extent = static_cast<int32_t>(least);
    range.most.*axis.extent = static_cast<int32_t>(most);
  };
  const auto &[rows, columns, k] = kShapeAxes;
  read(rows, given.min_rows, given.max_rows);
  read(columns, given.min_columns, given.max_columns);
  read(k, given.min_k, given.max_k);
  if (range.most.k < possible.least.k)
    refuse("max_k", "must be at least 1, but is 0");
  // A launch with no rows needs no kernel.
  if (auto needed =
          intersect(range, {{1, 0, possible.least.k}, kAllShapes.most}))
    return dispatcher.prepare(*needed, stream, workspace);
  return 0;
}

void api::launchWithWorkspace(Dispatcher &dispatcher, Binding &binding,
                              const topk_workspace *workspace, Stream stream) {
  topk_workspace given = readStruct("workspace", workspace, /*firstBytes=*/40);
  if (!given.data && given.bytes != 0)
    refuse("workspace", "has " + to_string(given.bytes) +
                            " bytes, but its data is a null pointer");
  dispatcher.launch(binding, stream, kNoCapacityCap, [&given](size_t bytes) {
    if (bytes <= given.bytes)
      return given.data;
    if (!given.allocate)
      refuse("workspace", "has " + to_string(given.bytes) +
                              " bytes, but this launch needs " +
                              to_string(bytes));
    void *memory = given.allocate(given.user, bytes);
    if (!memory)
      throw Error(ErrorKind::Cancelled,
                  "the workspace's `allocate` gave no memory for " +
                      to_string(bytes) + " bytes");
    return memory;
  });
}

//===----------------------------------------------------------------------===//
// The runtime
//===----------------------------------------------------------------------===//

static std::optional<bool> readSwitch(const char *name, int32_t value) {
  if (value < TOPK_SWITCH_DEFAULT || value > TOPK_SWITCH_OFF)
    refuse(name, "is " + to_string(value) + ", which is no topk_switch");
  if (value == TOPK_SWITCH_DEFAULT)
    return std::nullopt;
  return value == TOPK_SWITCH_ON;
}

/// The number that `text` ends in, if `prefix` is all the rest.
static std::optional<int> numberAfter(std::string_view prefix,
                                      std::string_view text) {
  if (!text.starts_with(prefix))
    return std::nullopt;
  int number = 0;
  const char *last = text.data() + text.size();
  auto [end, error] =
      std::from_chars(text.data() + prefix.size(), last, number);
  if (error != std::errc() || end != last || number < 0)
    return std::nullopt;
  return number;
}

/// `device` is spelled as in topk_runtime_config.
static std::unique_ptr<Platform>
openPlatform(std::string_view device, const Settings &settings,
             const ProgressCallback &progress) {
  std::optional<int> ordinal = numberAfter("cuda:", device);
  if (device == "cuda" || ordinal)
    return createCudaPlatform(ordinal);
  if (device == "cpu")
    return std::make_unique<OneDevice>(createCpu(settings.cpuThreads));

  EmulatorOptions options{.check = true};
  std::optional<int> sm = numberAfter("emulator:sm_", device);
  if (const Architecture *architecture = findArchitecture(sm.value_or(0)))
    options.limits = typicalLimits(*architecture);
  else if (device != "emulator")
    refuse("device", "must be cuda, cuda:N, cpu, emulator, or emulator:sm_XX "
                     "with a supported architecture, not '" +
                         std::string(device) + "'");
  return std::make_unique<OneDevice>(createEmulator(options, progress));
}

static Executor &executorOf(const topk_runtime *runtime) {
  return *dereference("runtime", runtime).executor;
}

topk_status topk_runtime_create(const topk_runtime_config *config,
                                topk_runtime **runtime) {
  return guard([&] {
    dereference("runtime", runtime) = nullptr;
    topk_runtime_config given{};
    if (config)
      given = readStruct("config", config, /*firstBytes=*/40);
    Preferences preferences{
        .dependentLaunch =
            readSwitch("dependent_launch", given.dependent_launch),
        .debugSync = readSwitch("debug_sync", given.debug_sync),
        .earlyRelease = readSwitch("early_release", given.early_release)};
    if (given.cpu_threads < 0 || given.cpu_threads > kMostCpuThreads)
      refuse("cpu_threads", "must be from 0 to " + to_string(kMostCpuThreads) +
                                ", but is " + to_string(given.cpu_threads));
    if (given.cpu_threads != 0)
      preferences.cpuThreads = given.cpu_threads;
    if (given.cache_dir && *given.cache_dir)
      preferences.cacheFolder = given.cache_dir;
    if (given.cache_bytes != 0)
      preferences.cacheBytes = given.cache_bytes;
    Settings settings = readSettings(preferences);
    ProgressCallback progress{given.progress, given.progress_user};
    *runtime = new topk_runtime{std::make_shared<Executor>(
        openPlatform(given.device ? given.device : "cuda", settings, progress),
        settings, progress)};
  });
}

void topk_runtime_destroy(topk_runtime *runtime) { delete runtime; }

topk_status topk_runtime_add_bundle_file(topk_runtime *runtime,
                                         const char *path) {
  return guard([&] {
    executorOf(runtime).addBundle(readBundleFile(&dereference("path", path)));
  });
}

topk_status topk_runtime_add_bundle(topk_runtime *runtime, const void *data,
                                    size_t bytes) {
  return guard([&] {
    const char *first = &dereference("data", static_cast<const char *>(data));
    executorOf(runtime).addBundle(
        decodeBundle({first, bytes}, "the bundle in memory"));
  });
}

topk_status topk_runtime_freeze(topk_runtime *runtime) {
  return guard([&] { executorOf(runtime).kernels.frozen = true; });
}

topk_status topk_runtime_unfreeze(topk_runtime *runtime) {
  return guard([&] { executorOf(runtime).kernels.frozen = false; });
}

topk_status topk_runtime_get_counters(const topk_runtime *runtime,
                                      topk_counters *counters) {
  return guard([&] {
    const Counters &ours = executorOf(runtime).kernels.counters;
    writeStruct("counters", counters, /*firstBytes=*/48,
                {.compiles = ours.compiles,
                 .cache_hits = ours.cacheHits,
                 .cache_errors = ours.cacheErrors,
                 .bundle_loads = ours.bundleLoads,
                 .launches = ours.launches});
  });
}

topk_status topk_runtime_check_health(topk_runtime *runtime, void *stream) {
  return guard([&] { executorOf(runtime).platform->checkHealth(stream); });
}
