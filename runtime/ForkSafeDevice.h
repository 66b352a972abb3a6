// Makes a fork wait for the emulator, which has locks of its own and LLVM's.

#ifndef TOPK_RUNTIME_FORKSAFEDEVICE_H
#define TOPK_RUNTIME_FORKSAFEDEVICE_H

#include "topk/Support/Device.h"

namespace topk {

/// Returns a device that has a ForkGuard whenever `device`, or a kernel of it,
/// does any work.
std::unique_ptr<Device> makeForkSafe(std::unique_ptr<Device> device);

} // namespace topk

#endif // TOPK_RUNTIME_FORKSAFEDEVICE_H
