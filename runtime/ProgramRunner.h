// What a Selector is for selections, for any other program.

#ifndef TOPK_RUNTIME_PROGRAMRUNNER_H
#define TOPK_RUNTIME_PROGRAMRUNNER_H

#include "KernelPlanner.h"
#include "ProgramFamily.h"
#include "Selector.h"
#include "topk/topk.h"

#include <span>

namespace topk {

/// Any number of threads may share a runner. It must not outlive its device.
class TOPK_EXPORT ProgramRunner {
public:
  /// By default, there is no disk cache.
  ProgramRunner(Device &device, const ProgramSource &source,
                const Settings &settings = {});

  const Signature &signature() const { return described; }

  /// Checks the arguments as `launch` does.
  Shape shapeOf(std::span<const topk_argument> arguments) const;

  /// Enqueues the program on `stream`. The compiler may lower the capacities of
  /// a plan in `overrides`, but nothing else of it.
  void launch(std::span<const topk_argument> arguments, Stream stream = nullptr,
              const Overrides &overrides = {});

private:
  Device &device;
  DeviceLimits limits;
  Settings settings;
  KernelStore kernels;
  Signature described;
  KernelFamily planned, overridden;
};

} // namespace topk

#endif // TOPK_RUNTIME_PROGRAMRUNNER_H
