// The host's processor, as a device.

#ifndef TOPK_RUNTIME_CPUDEVICE_H
#define TOPK_RUNTIME_CPUDEVICE_H

#include "topk/Support/Device.h"
#include "topk/Support/Export.h"

namespace topk {

/// A launch uses up to `threads` threads, the caller's among them, and ends
/// before it returns. `processor` is as in `Target`, and is by default the
/// host's. It must have no instruction that the host lacks.
TOPK_EXPORT std::unique_ptr<Device> createCpu(int threads,
                                              std::string processor = {});

} // namespace topk

#endif // TOPK_RUNTIME_CPUDEVICE_H
