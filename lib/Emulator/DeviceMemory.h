// The emulated device's global memory.

#ifndef TOPK_LIB_EMULATOR_DEVICEMEMORY_H
#define TOPK_LIB_EMULATOR_DEVICEMEMORY_H

#include "Mapping.h"

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>

namespace topk::emulator {

/// Owns the allocations of a device. It is thread-safe.
class DeviceMemory {
public:
  void *allocate(size_t bytes);
  void release(void *memory) noexcept;

  /// Throws if the range starts in an allocation and runs past its end. Other
  /// host memory can stand in for device memory, and its size is unknown.
  void checkCopy(const void *device, size_t bytes) const;

private:
  struct Allocation {
    std::unique_ptr<std::byte, std::function<void(std::byte *)>> memory;
    size_t bytes;
  };

  static Allocation create(size_t bytes);

  mutable std::mutex mutex;
  std::map<const void *, Allocation> allocations;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_DEVICEMEMORY_H
