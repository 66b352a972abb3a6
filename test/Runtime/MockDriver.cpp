// The driver's functions, as far as the runtime can tell them from real ones.

#include "MockDriver.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace topk;
using namespace topk::cuda;
using namespace topk::test;

constexpr int kInvalidContext = 201;
constexpr int kInvalidHandle = 400;
constexpr int kCaptureUnsupported = 900;
constexpr int kUnknownError = 999;

MockDriver &test::mockDriver() {
  // This is how a test controls the driver of another process.
  static MockDriver state = [] {
    const char *function = std::getenv("MOCK_DRIVER_FAILS");
    return function ? MockDriver{.devices = 2,
                                 .failures = {{function, kUnknownError}}}
                    : MockDriver{};
  }();
  return state;
}

MockThread &test::mockThread() {
  static thread_local MockThread state;
  return state;
}

std::atomic<int> &test::mockResources() {
  static std::atomic<int> held;
  return held;
}

/// If the function succeeds, the resources held change by `change`.
static int statusOf(const char *function, int change = 0) {
  for (const auto &[name, status] : mockDriver().failures)
    if (name == function)
      return status;
  mockResources().fetch_add(change, std::memory_order_relaxed);
  return 0;
}

static MockContext *current() {
  return mockThread().contexts.empty() ? nullptr : mockThread().contexts.back();
}

/// The id of the context whose modules `context` uses.
static unsigned long long ownerOf(const MockContext &context) {
  return context.greenClusterSize ? mockDriver().primary.at(context.device).id
                                  : context.id;
}

/// For a function that needs a context, and that a capture forbids.
static int acquire(const char *function) {
  if (!current())
    return kInvalidContext;
  if (mockThread().besideCapture &&
      mockThread().captureMode != CaptureMode::Relaxed)
    return kCaptureUnsupported;
  return statusOf(function, 1);
}

static void writeLog(unsigned count, const JitOption *options, void **values) {
  char *log = nullptr;
  size_t logBytes = 0;
  for (unsigned at = 0; at < count; ++at) {
    if (options[at] == JitOption::ErrorLog)
      log = static_cast<char *>(values[at]);
    if (options[at] == JitOption::ErrorLogBytes)
      logBytes = reinterpret_cast<size_t>(values[at]);
  }
  std::snprintf(log, logBytes, "the assembler's log");
}

static int attributeOf(DeviceAttribute attribute) {
  const DeviceLimits &limits = mockDriver().limits;
  switch (attribute) {
  case DeviceAttribute::Multiprocessors:
    return limits.multiprocessors;
  case DeviceAttribute::CapabilityMajor:
    return limits.target.sm / 10;
  case DeviceAttribute::CapabilityMinor:
    return limits.target.sm % 10;
  case DeviceAttribute::OptInSharedBytes:
    return limits.target.sharedBytes;
  case DeviceAttribute::ClusterLaunch:
    return limits.maxClusterSize > 1;
  }
  return 0;
}

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

int cuInit(unsigned) { return statusOf(__func__); }

int cuDriverGetVersion(int *version) {
  *version = mockDriver().version;
  return statusOf(__func__);
}

int cuGetErrorName(int, const char **name) {
  *name = "MOCK_ERROR";
  return statusOf(__func__);
}

int cuGetErrorString(int, const char **meaning) {
  *meaning = "as asked";
  return statusOf(__func__);
}

int cuDeviceGetCount(int *count) {
  *count = mockDriver().devices;
  return statusOf(__func__);
}

int cuDeviceGet(DeviceHandle *device, int ordinal) {
  *device = ordinal;
  return statusOf(__func__);
}

int cuDeviceGetName(char *name, int bytes, DeviceHandle) {
  std::snprintf(name, bytes, "Mock GPU");
  return statusOf(__func__);
}

int cuDeviceGetAttribute(int *value, DeviceAttribute attribute, DeviceHandle) {
  *value = attributeOf(attribute);
  return statusOf(__func__);
}

int cuDevicePrimaryCtxRetain(MockContext **context, DeviceHandle device) {
  *context = &mockDriver().primary.at(device);
  return statusOf(__func__, 1);
}

int cuDevicePrimaryCtxRelease_v2(DeviceHandle) {
  return statusOf(__func__, -1);
}

int cuCtxPushCurrent_v2(MockContext *context) {
  if (int status = statusOf(__func__, 1))
    return status;
  mockThread().contexts.push_back(context);
  ++mockThread().pushes;
  return 0;
}

int cuCtxPopCurrent_v2(MockContext **context) {
  *context = current();
  mockThread().contexts.pop_back();
  return statusOf(__func__, -1);
}

int cuCtxGetCurrent(MockContext **context) {
  *context = current();
  return statusOf(__func__);
}

int cuCtxGetDevice(DeviceHandle *device) {
  if (!current())
    return kInvalidContext;
  *device = current()->device;
  return statusOf(__func__);
}

int cuCtxGetId(MockContext *context, unsigned long long *id) {
  *id = context->id;
  return statusOf(__func__);
}

int cuModuleLoadDataEx(MockModule **module, const char *code, unsigned count,
                       const JitOption *options, void **values) {
  writeLog(count, options, values);
  if (mockDriver().duringLoad)
    mockDriver().duringLoad();
  if (int status = acquire(__func__))
    return status;
  *module = new MockModule{current()->id, code};
  return 0;
}

int cuModuleUnload(MockModule *module) {
  bool isOurs = module->context == current()->id;
  delete module;
  return isOurs ? statusOf(__func__, -1) : kInvalidHandle;
}

int cuModuleGetFunction(MockModule **function, MockModule *module,
                        const char *) {
  *function = module;
  return statusOf(__func__);
}

int cuFuncSetAttribute(Function, FunctionAttribute, int) {
  return statusOf(__func__);
}

int cuOccupancyMaxPotentialClusterSize(int *size, Function,
                                       const LaunchConfig *) {
  int green = current()->greenClusterSize;
  *size = green ? green : mockDriver().limits.maxClusterSize;
  return statusOf(__func__);
}

int cuLaunchKernelEx(const LaunchConfig *config, MockModule *function,
                     void **parameters, void **) {
  auto *stream = static_cast<MockStream *>(config->stream);
  if (!current() || ownerOf(*current()) != function->context ||
      (stream && ownerOf(*stream->context) != function->context))
    return kInvalidHandle;
  if (int status = statusOf(__func__))
    return status;
  MockThread &thread = mockThread();
  ++thread.launches;
  thread.launch = *config;
  std::copy_n(config->attributes, config->attributeCount,
              thread.launchAttributes.begin());
  thread.launched = function;
  thread.launchedIn = stream ? stream->context : current();
  if (*parameters)
    std::memcpy(&thread.firstWord, *parameters, sizeof(thread.firstWord));
  return 0;
}

int cuMemAlloc_v2(void **memory, size_t) {
  *memory = &mockDriver();
  return acquire(__func__);
}

int cuMemFree_v2(void *) { return statusOf(__func__, -1); }
int cuMemcpyHtoD_v2(void *, const void *, size_t) { return statusOf(__func__); }
int cuMemcpyDtoH_v2(void *, const void *, size_t) { return statusOf(__func__); }

int cuStreamCreate(MockStream **stream, unsigned) {
  if (int status = acquire(__func__))
    return status;
  *stream = new MockStream{current()};
  return 0;
}

int cuStreamDestroy_v2(MockStream *stream) {
  delete stream;
  return statusOf(__func__, -1);
}

int cuStreamGetCtx(MockStream *stream, MockContext **context) {
  *context = stream->context;
  return statusOf(__func__);
}

int cuStreamGetGreenCtx(MockStream *stream, MockContext **green) {
  *green = stream->context->greenClusterSize ? stream->context : nullptr;
  return statusOf(__func__);
}

int cuStreamQuery(MockStream *stream) {
  if (stream && stream->context->fault != 0)
    return stream->context->fault;
  return stream && stream->capturing ? kCaptureUnsupported : statusOf(__func__);
}

int cuStreamSynchronize(MockStream *stream) {
  ++mockThread().waits;
  if (stream && stream->capturing)
    return kCaptureUnsupported;
  if (mockDriver().fault != 0 && mockThread().launches != 0)
    return mockDriver().fault;
  return statusOf(__func__);
}

int cuStreamIsCapturing(MockStream *stream, CaptureStatus *status) {
  *status =
      stream && stream->capturing ? CaptureStatus::Active : CaptureStatus::None;
  return statusOf(__func__);
}

int cuThreadExchangeStreamCaptureMode(CaptureMode *mode) {
  std::swap(*mode, mockThread().captureMode);
  return statusOf(__func__);
}
}
// NOLINTEND(readability-identifier-naming)
