// Runs selections on one device, planning each call anew. The command, the
// tests and the tuner use it, since it lets them replace the plan.

#ifndef TOPK_RUNTIME_SELECTOR_H
#define TOPK_RUNTIME_SELECTOR_H

#include "KernelStore.h"
#include "Planner.h"
#include "topk/Programs/SelectArguments.h"
#include "topk/Programs/SelectOptions.h"
#include "topk/Support/Device.h"
#include "topk/Support/Export.h"

#include <cstdint>
#include <optional>

namespace topk {

/// Choices for tests and measurements. None of them changes a result.
struct Overrides {
  /// Replaces the planner's plan.
  std::optional<Plan> plan;
  /// Caps every candidate buffer. It is a kernel argument, so it costs no
  /// compilation.
  std::optional<int32_t> capacity;
};

/// Any number of threads may share a selector. It must not outlive its device.
class TOPK_EXPORT Selector {
public:
  /// By default, there is no disk cache.
  explicit Selector(Device &device, const Settings &settings = {})
      : device(device), limits(device.limits()), settings(settings),
        kernels(settings) {}

  /// Enqueues a selection on `stream`; the matrices are in device memory. The
  /// first call that needs a kernel compiles and loads it.
  void select(const SelectOptions &options, const SelectArguments &arguments,
              Stream stream = nullptr, const Overrides &overrides = {});

private:
  Device &device;
  DeviceLimits limits;
  Settings settings;
  KernelStore kernels;
};

} // namespace topk

#endif // TOPK_RUNTIME_SELECTOR_H
