// The part of the CUDA Driver API that the runtime calls, declared here so that
// building needs no CUDA toolkit and loading needs no driver.

#ifndef TOPK_RUNTIME_DRIVER_H
#define TOPK_RUNTIME_DRIVER_H

#include "SharedLibrary.h"
#include "topk/Support/Device.h"
#include "topk/Support/Error.h"

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace topk::cuda {

enum class Status : int {
  Success = 0,
  NotInitialized = 3,
  UnsupportedPtxVersion = 222,
  NotReady = 600
};

using DeviceHandle = int;
using Context = struct OpaqueContext *;
using GreenContext = struct OpaqueGreenContext *;
using Module = struct OpaqueModule *;
using Function = struct OpaqueFunction *;

// The driver's device address is a 64-bit integer, passed as a pointer is.
static_assert(sizeof(void *) == 8);

enum class DeviceAttribute : int {
  Multiprocessors = 16,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  OptInSharedBytes = 97,
  ClusterLaunch = 120,
};

enum class FunctionAttribute : int {
  MaxDynamicSharedBytes = 8,
  NonPortableClusterSizeAllowed = 14,
};

enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };
enum class CaptureMode : int { Global = 0, Relaxed = 2 };
enum class CaptureStatus : int { None = 0, Active = 1 };

/// CUlaunchAttribute. The kinds that we use hold one to three 32-bit words.
struct LaunchAttribute {
  enum class Kind : int {
    Ignore = 0,
    Cooperative = 2,
    ClusterDimension = 4,
    ProgrammaticStreamSerialization = 6,
  };
  Kind kind;
  alignas(8) std::array<unsigned, 16> value;
};
static_assert(sizeof(LaunchAttribute) == 72);

/// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned sharedBytes;
  Stream stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};
static_assert(sizeof(LaunchConfig) == 56);

/// CUdevResource, when it is asked for a context's multiprocessors.
struct Resource {
  enum class Kind : int { Multiprocessors = 1 };
  std::array<unsigned, 24> header;
  unsigned multiprocessors;
  std::array<unsigned, 39> rest;
};

/// Throws an error that names the call and the status, after probing whether
/// the current context is lost. `subject` is what the call acted on, and
/// `detail` is put on a line of its own; both may be empty.
[[noreturn]] TOPK_EXPORT void fail(const char *call, Status status,
                                   std::string_view subject,
                                   std::string_view detail = {});

/// Whether an ancestor of this process had started the driver when it forked.
/// The driver's threads are then gone, and its locks may be held for ever.
TOPK_EXPORT bool wasInitializedBeforeFork();

/// A driver function that knows its own name, so that it can report a failure.
template <typename... Parameters>
class Call {
public:
  Call(const SharedLibrary &library, const char *name)
      : function(library.function<Status(Parameters...)>(name)), symbol(name) {}

  const char *name() const { return symbol; }

  /// Throws unless the call succeeds.
  void operator()(std::string_view subject, Parameters... arguments) const {
    if (Status status = unchecked(arguments...); status != Status::Success)
      fail(symbol, status, subject);
  }

  /// For callers that must not throw, or that have more to report.
  Status unchecked(Parameters... arguments) const {
    return wasInitializedBeforeFork() ? Status::NotInitialized
                                      : function(arguments...);
  }

private:
  Status (*function)(Parameters...);
  const char *symbol;
};

/// The table of symbols. cuCtxGetId, from CUDA 12.0, is the newest that must be
/// there.
struct Driver {
  SharedLibrary library{"libcuda.so.1", "the CUDA driver"};

  Call<unsigned> init{library, "cuInit"};
  Call<int *> getVersion{library, "cuDriverGetVersion"};
  Call<Status, const char **> getErrorName{library, "cuGetErrorName"};
  Call<Status, const char **> getErrorString{library, "cuGetErrorString"};

  Call<int *> deviceGetCount{library, "cuDeviceGetCount"};
  Call<DeviceHandle *, int> deviceGet{library, "cuDeviceGet"};
  Call<char *, int, DeviceHandle> deviceGetName{library, "cuDeviceGetName"};
  Call<int *, DeviceAttribute, DeviceHandle> deviceGetAttribute{
      library, "cuDeviceGetAttribute"};

  Call<Context *, DeviceHandle> primaryContextRetain{
      library, "cuDevicePrimaryCtxRetain"};
  Call<DeviceHandle> primaryContextRelease{library,
                                           "cuDevicePrimaryCtxRelease_v2"};
  Call<Context> contextPush{library, "cuCtxPushCurrent_v2"};
  Call<Context *> contextPop{library, "cuCtxPopCurrent_v2"};
  Call<Context *> contextGetCurrent{library, "cuCtxGetCurrent"};
  Call<DeviceHandle *> contextGetDevice{library, "cuCtxGetDevice"};
  Call<Context, unsigned long long *> contextGetId{library, "cuCtxGetId"};

  Call<Module *, const void *, unsigned, JitOption *, void **> moduleLoad{
      library, "cuModuleLoadDataEx"};
  Call<Module> moduleUnload{library, "cuModuleUnload"};
  Call<Function *, Module, const char *> moduleGetFunction{
      library, "cuModuleGetFunction"};
  Call<Function, FunctionAttribute, int> functionSetAttribute{
      library, "cuFuncSetAttribute"};
  Call<int *, Function, const LaunchConfig *> largestCluster{
      library, "cuOccupancyMaxPotentialClusterSize"};
  Call<const LaunchConfig *, Function, void **, void **> launchKernel{
      library, "cuLaunchKernelEx"};

  Call<void **, size_t> allocate{library, "cuMemAlloc_v2"};
  Call<void *> release{library, "cuMemFree_v2"};
  Call<void *, const void *, size_t> upload{library, "cuMemcpyHtoD_v2"};
  Call<void *, const void *, size_t> download{library, "cuMemcpyDtoH_v2"};

  Call<Stream *, unsigned> streamCreate{library, "cuStreamCreate"};
  Call<Stream> streamDestroy{library, "cuStreamDestroy_v2"};
  Call<Stream, Context *> streamGetContext{library, "cuStreamGetCtx"};
  Call<Stream> streamQuery{library, "cuStreamQuery"};
  Call<Stream> streamSynchronize{library, "cuStreamSynchronize"};
  Call<Stream, CaptureStatus *> streamIsCapturing{library,
                                                  "cuStreamIsCapturing"};
  Call<CaptureMode *> exchangeCaptureMode{library,
                                          "cuThreadExchangeStreamCaptureMode"};

  /// Green contexts came with CUDA 12.4.
  std::optional<Call<Stream, GreenContext *>> streamGetGreenContext =
      library.has("cuStreamGetGreenCtx")
          ? std::make_optional<Call<Stream, GreenContext *>>(
                library, "cuStreamGetGreenCtx")
          : std::nullopt;
  std::optional<Call<Context, Resource *, Resource::Kind>> contextGetResource =
      library.has("cuCtxGetDevResource")
          ? std::make_optional<Call<Context, Resource *, Resource::Kind>>(
                library, "cuCtxGetDevResource")
          : std::nullopt;
};

/// Ends the advice to a caller who has no GPU that topk can use.
inline constexpr const char *kWithoutGpu =
    "; host arrays, or the device cpu, run without a GPU";

/// Loads the driver at the first call. It does not call cuInit.
TOPK_EXPORT const Driver &driver();

/// Calls cuInit, and throws ErrorKind::Unavailable if that fails.
void initialize();

/// Returns the status's name, its meaning, and any advice.
std::string describe(Status status);

/// The newest CUDA that the driver supports, such as "12.8".
TOPK_EXPORT std::string describeVersion();

} // namespace topk::cuda

#endif // TOPK_RUNTIME_DRIVER_H
