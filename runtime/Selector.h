// Runs selections on one device.

#ifndef TOPK_RUNTIME_SELECTOR_H
#define TOPK_RUNTIME_SELECTOR_H

#include "Planner.h"
#include "topk/Programs/SelectArguments.h"
#include "topk/Programs/SelectOptions.h"
#include "topk/Support/Device.h"
#include "topk/Support/Export.h"

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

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
  explicit Selector(Device &device) : device(device), limits(device.limits()) {}

  /// Enqueues a selection on `stream`; the matrices are in device memory. The
  /// first call that needs a kernel compiles and loads it.
  void select(const SelectOptions &options, const SelectArguments &arguments,
              Stream stream = nullptr, const Overrides &overrides = {});

private:
  /// Its own lock lets other kernels launch while this one compiles.
  struct CachedKernel {
    std::mutex mutex;
    std::unique_ptr<LoadedKernel> kernel;
  };

  LoadedKernel &getKernel(const SelectOptions &options,
                          const Schedule &schedule);

  Device &device;
  DeviceLimits limits;
  std::mutex cacheMutex;
  std::map<std::pair<SelectOptions, Schedule>, CachedKernel> cache;
};

} // namespace topk

#endif // TOPK_RUNTIME_SELECTOR_H
