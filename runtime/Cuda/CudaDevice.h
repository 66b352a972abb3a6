// A GPU, used through one of its contexts.

#ifndef TOPK_RUNTIME_CUDADEVICE_H
#define TOPK_RUNTIME_CUDADEVICE_H

#include "CudaContext.h"
#include "topk/Support/Device.h"
#include "topk/Support/Export.h"

#include <memory>
#include <optional>

namespace topk {

struct GpuDescription {
  std::string name;
  /// Its own compute capability. `limits` has the one that it is compiled for.
  int sm;
  DeviceLimits limits;
};

/// Creates no context. Throws as createCudaDevice does.
TOPK_EXPORT GpuDescription describeCudaDevice(int ordinal);

/// Opens a GPU's primary context. Any thread may use the device, whatever its
/// current context.
///
/// The device reports the lower of each of its own limits and `ceiling`'s, so a
/// newer GPU can stand in for an older one. Throws ErrorKind::Unavailable if
/// there is no driver, no such GPU, or one older than sm_80.
TOPK_EXPORT std::unique_ptr<Device>
createCudaDevice(int ordinal = 0,
                 const std::optional<DeviceLimits> &ceiling = std::nullopt);

/// Works in a context that somebody else keeps alive.
std::unique_ptr<Device> borrowCudaDevice(const cuda::ContextRef &context);

} // namespace topk

#endif // TOPK_RUNTIME_CUDADEVICE_H
