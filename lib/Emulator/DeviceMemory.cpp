#include "DeviceMemory.h"

#include "Kernel.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <new>

namespace topk::emulator {

DeviceMemory::Allocation DeviceMemory::create(size_t bytes) {
  constexpr size_t kSparseBytes = size_t{16} << 20;
  if (bytes >= kSparseBytes)
    return {mapSparse(bytes), bytes};

  static constexpr std::align_val_t kAlignment{256};
  auto *memory = static_cast<std::byte *>(operator new(bytes, kAlignment));
  std::fill_n(memory, bytes, kPoison);
  return {{memory, [](std::byte *old) { operator delete(old, kAlignment); }},
          bytes};
}

void *DeviceMemory::allocate(size_t bytes) {
  if (bytes == 0)
    return nullptr;
  Allocation allocation = create(bytes);
  void *memory = allocation.memory.get();
  std::scoped_lock lock(mutex);
  allocations.emplace(memory, std::move(allocation));
  return memory;
}

void DeviceMemory::release(void *memory) noexcept {
  std::scoped_lock lock(mutex);
  allocations.erase(memory);
}

void DeviceMemory::checkCopy(const void *device, size_t bytes) const {
  std::scoped_lock lock(mutex);
  auto after = allocations.upper_bound(device);
  if (after == allocations.begin())
    return;
  const auto &[start, allocation] = *std::prev(after);
  size_t offset =
      reinterpret_cast<uintptr_t>(device) - reinterpret_cast<uintptr_t>(start);
  if (offset < allocation.bytes && bytes > allocation.bytes - offset)
    throw Error(ErrorKind::Device,
                "a copy of " + std::to_string(bytes) + " bytes at offset " +
                    std::to_string(offset) + " overruns an allocation of " +
                    std::to_string(allocation.bytes));
}

} // namespace topk::emulator
