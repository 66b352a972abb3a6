// Loads the emulator's plug-in, and makes it safe to fork and to interrupt.

#ifndef TOPK_RUNTIME_EMULATORDEVICE_H
#define TOPK_RUNTIME_EMULATORDEVICE_H

#include "Jobs.h"
#include "topk/Emulator/Emulator.h"

namespace topk {

/// A launch ends before it returns, which can take minutes. `progress` watches
/// it, and can cancel it between rows.
TOPK_EXPORT std::unique_ptr<Device>
createEmulator(EmulatorOptions options = {},
               const ProgressCallback &progress = {});

} // namespace topk

#endif // TOPK_RUNTIME_EMULATORDEVICE_H
