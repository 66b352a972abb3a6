// A GPU, used through its primary context.

#ifndef TOPK_RUNTIME_CUDADEVICE_H
#define TOPK_RUNTIME_CUDADEVICE_H

#include "topk/Support/Device.h"
#include "topk/Support/Export.h"

#include <memory>
#include <optional>

namespace topk {

/// Opens a GPU. Any thread may use the device, whatever its current context.
///
/// The device reports the lower of each of its own limits and `ceiling`'s, so a
/// newer GPU can stand in for an older one. Throws ErrorKind::Unavailable if
/// there is no driver, no such GPU, or one older than sm_80.
TOPK_EXPORT std::unique_ptr<Device>
createCudaDevice(int ordinal = 0,
                 const std::optional<DeviceLimits> &ceiling = std::nullopt);

} // namespace topk

#endif // TOPK_RUNTIME_CUDADEVICE_H
