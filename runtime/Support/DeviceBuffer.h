// Device memory that is released with its owner.

#ifndef TOPK_RUNTIME_DEVICEBUFFER_H
#define TOPK_RUNTIME_DEVICEBUFFER_H

#include "topk/Support/Device.h"

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace topk {

class DeviceBuffer {
public:
  DeviceBuffer(Device &device, size_t bytes)
      : memory(static_cast<std::byte *>(device.allocate(bytes)),
               Release{&device}),
        bytes(bytes) {}

  DeviceBuffer(Device &device, std::span<const std::byte> contents)
      : DeviceBuffer(device, contents.size()) {
    if (bytes != 0)
      device.upload(data(), contents.data(), bytes);
  }

  std::byte *data() const { return memory.get(); }

  std::vector<std::byte> download() const {
    std::vector<std::byte> contents(bytes);
    if (bytes != 0)
      memory.get_deleter().device->download(contents.data(), data(), bytes);
    return contents;
  }

private:
  struct Release {
    Device *device;
    void operator()(std::byte *memory) const { device->release(memory); }
  };

  std::unique_ptr<std::byte, Release> memory;
  size_t bytes;
};

} // namespace topk

#endif // TOPK_RUNTIME_DEVICEBUFFER_H
