// The driver's functions, as far as the runtime can tell them from real ones.

#include "MockDriver.h"

#include <cstdio>

using namespace topk;
using namespace topk::cuda;
using test::mockDriver;

test::MockDriver &test::mockDriver() {
  static MockDriver state;
  return state;
}

/// If the function succeeds, `held` changes by `change`.
static int statusOf(const char *function, int change = 0) {
  auto failure = mockDriver().failures.find(function);
  if (failure != mockDriver().failures.end())
    return failure->second;
  mockDriver().held += change;
  return 0;
}

static int acquire(const char *function, void **handle) {
  *handle = &mockDriver();
  return statusOf(function, 1);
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
  *count = 1;
  return statusOf(__func__);
}

int cuDeviceGet(DeviceHandle *, int) { return statusOf(__func__); }

int cuDeviceGetName(char *name, int bytes, DeviceHandle) {
  std::snprintf(name, bytes, "Mock GPU");
  return statusOf(__func__);
}

int cuDeviceGetAttribute(int *value, DeviceAttribute attribute, DeviceHandle) {
  *value = attributeOf(attribute);
  return statusOf(__func__);
}

int cuDevicePrimaryCtxRetain(void **context, DeviceHandle) {
  return acquire(__func__, context);
}

int cuDevicePrimaryCtxRelease_v2(DeviceHandle) {
  return statusOf(__func__, -1);
}

int cuCtxPushCurrent_v2(Context) { return statusOf(__func__, 1); }
int cuCtxPopCurrent_v2(Context *) { return statusOf(__func__, -1); }

int cuModuleLoadDataEx(void **module, const void *, unsigned count,
                       const JitOption *options, void **values) {
  char *log = nullptr;
  size_t logBytes = 0;
  for (unsigned at = 0; at < count; ++at) {
    if (options[at] == JitOption::ErrorLog)
      log = static_cast<char *>(values[at]);
    if (options[at] == JitOption::ErrorLogBytes)
      logBytes = reinterpret_cast<size_t>(values[at]);
  }
  std::snprintf(log, logBytes, "the assembler's log");
  return acquire(__func__, module);
}

int cuModuleUnload(Module) { return statusOf(__func__, -1); }

int cuModuleGetFunction(Function *, Module, const char *) {
  return statusOf(__func__);
}

int cuFuncSetAttribute(Function, FunctionAttribute, int) {
  return statusOf(__func__);
}

int cuOccupancyMaxPotentialClusterSize(int *size, Function,
                                       const LaunchConfig *) {
  *size = mockDriver().limits.maxClusterSize;
  return statusOf(__func__);
}

int cuLaunchKernelEx(const LaunchConfig *config, Function, void **, void **) {
  mockDriver().launch = *config;
  mockDriver().launchAttributes.assign(
      config->attributes, config->attributes + config->attributeCount);
  return statusOf(__func__);
}

int cuMemAlloc_v2(void **memory, size_t) { return acquire(__func__, memory); }
int cuMemFree_v2(void *) { return statusOf(__func__, -1); }
int cuMemcpyHtoD_v2(void *, const void *, size_t) { return statusOf(__func__); }
int cuMemcpyDtoH_v2(void *, const void *, size_t) { return statusOf(__func__); }
int cuStreamSynchronize(Stream) { return statusOf(__func__); }
}
// NOLINTEND(readability-identifier-naming)
