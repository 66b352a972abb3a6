// Launches a kernel as the settings ask.

#ifndef TOPK_RUNTIME_LAUNCHER_H
#define TOPK_RUNTIME_LAUNCHER_H

#include "KernelFamily.h"
#include "Settings.h"
#include "topk/Support/Error.h"

namespace topk {

inline void launchKernel(Device &device, LoadedKernel &kernel,
                         const ProgramName &name, Launch launch,
                         const Settings &settings) {
  launch.dependent = settings.dependentLaunch;
  // Waiting for a stream would end its capture.
  if (!settings.debugSync || device.isCapturing(launch.stream))
    return kernel.launch(launch);

  device.synchronize(launch.stream);
  kernel.launch(launch);
  try {
    device.synchronize(launch.stream);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::ContextLost)
      throw;
    throw Error(ErrorKind::KernelFault,
                "the context was sound before this launch of " + labelOf(name) +
                    ", so the fault is its own, or that of work on another "
                    "stream: " +
                    error.what());
  }
}

} // namespace topk

#endif // TOPK_RUNTIME_LAUNCHER_H
