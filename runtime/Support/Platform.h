// Tells on which device a stream's work runs.

#ifndef TOPK_RUNTIME_PLATFORM_H
#define TOPK_RUNTIME_PLATFORM_H

#include "topk/Support/Device.h"

#include <functional>

namespace topk {

/// The devices that serve one context.
struct Placement {
  /// No other context of the platform ever has this number.
  uint64_t context;
  Device &device;
  /// The device on which its kernels are loaded. For a green context that is
  /// the primary context's, and otherwise it is `device`.
  Device &owner;
  /// Makes a kernel of `owner` into one of `device`, if those differ.
  std::function<std::unique_ptr<LoadedKernel>(const LoadedKernel &)> share;
};

/// The GPUs of a machine, or one device. Any number of threads may share it.
class Platform {
public:
  virtual ~Platform() = default;

  /// Gives `placementOf(stream).context`, with no lock and no allocation.
  virtual uint64_t contextOf(Stream stream) = 0;
  virtual Placement placementOf(Stream stream) = 0;

  /// As topk_runtime_check_health.
  virtual void checkHealth(Stream stream) = 0;
};

/// Gives all work to one device, whatever the stream.
class OneDevice final : public Platform {
public:
  explicit OneDevice(Device &device) : device(device) {}
  explicit OneDevice(std::unique_ptr<Device> device)
      : device(*device), owned(std::move(device)) {}

  uint64_t contextOf(Stream) override { return 0; }
  Placement placementOf(Stream) override { return {0, device, device}; }
  void checkHealth(Stream) override { device.checkHealth(); }

private:
  Device &device;
  std::unique_ptr<Device> owned;
};

} // namespace topk

#endif // TOPK_RUNTIME_PLATFORM_H
