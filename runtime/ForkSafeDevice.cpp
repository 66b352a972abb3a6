#include "ForkSafeDevice.h"

#include "Fork.h"

using namespace topk;

namespace {

/// Owns an object, and has a ForkGuard during each call of it.
template <typename T>
class Guarded {
  /// As a temporary, it lasts until the end of the expression with the call.
  struct Access {
    T *operator->() const { return object; }
    T *object;
    ForkGuard guard;
  };

public:
  explicit Guarded(std::unique_ptr<T> object) : object(std::move(object)) {}
  ~Guarded() {
    ForkGuard guard;
    object.reset();
  }

  Access operator->() const { return {object.get()}; }

private:
  std::unique_ptr<T> object;
};

class ForkSafeKernel final : public LoadedKernel {
public:
  explicit ForkSafeKernel(std::unique_ptr<LoadedKernel> kernel)
      : kernel(std::move(kernel)) {}

  void launch(const Launch &launch) override { kernel->launch(launch); }

private:
  Guarded<LoadedKernel> kernel;
};

class ForkSafeDevice final : public Device {
public:
  explicit ForkSafeDevice(std::unique_ptr<Device> device)
      : device(std::move(device)) {}

  std::string name() const override { return device->name(); }
  DeviceLimits limits() const override { return device->limits(); }
  CodeFormat codeFormat() const override { return device->codeFormat(); }
  std::unique_ptr<LoadedKernel> load(const Binary &binary) override {
    return std::make_unique<ForkSafeKernel>(device->load(binary));
  }
  void *allocate(size_t bytes) override { return device->allocate(bytes); }
  void release(void *memory) noexcept override { device->release(memory); }
  void upload(void *to, const void *from, size_t bytes) override {
    device->upload(to, from, bytes);
  }
  void download(void *to, const void *from, size_t bytes) override {
    device->download(to, from, bytes);
  }
  void synchronize(Stream stream) override { device->synchronize(stream); }
  bool isCapturing(Stream stream) override {
    return device->isCapturing(stream);
  }
  void checkHealth() override { device->checkHealth(); }

private:
  Guarded<Device> device;
};

} // namespace

std::unique_ptr<Device> topk::makeForkSafe(std::unique_ptr<Device> device) {
  return std::make_unique<ForkSafeDevice>(std::move(device));
}
