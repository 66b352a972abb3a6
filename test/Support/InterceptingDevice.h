// A device on which a test can tamper with every launch.

#ifndef TOPK_TEST_SUPPORT_INTERCEPTINGDEVICE_H
#define TOPK_TEST_SUPPORT_INTERCEPTINGDEVICE_H

#include "topk/Support/Device.h"

#include <functional>
#include <memory>
#include <utility>

namespace topk::test {

class InterceptingDevice final : public Device {
public:
  /// It is called in place of `kernel.launch(launch)`.
  using Interceptor =
      std::function<void(LoadedKernel &kernel, const Launch &launch)>;

  InterceptingDevice(std::unique_ptr<Device> inner, Interceptor intercept)
      : inner(std::move(inner)), intercept(std::move(intercept)) {}

  std::unique_ptr<LoadedKernel> load(const Binary &binary) override {
    return std::make_unique<Kernel>(inner->load(binary), intercept);
  }

  std::string name() const override { return inner->name(); }
  DeviceLimits limits() const override { return inner->limits(); }
  CodeFormat codeFormat() const override { return inner->codeFormat(); }
  void *allocate(size_t bytes) override { return inner->allocate(bytes); }
  void release(void *memory) noexcept override { inner->release(memory); }
  void upload(void *device, const void *host, size_t bytes) override {
    inner->upload(device, host, bytes);
  }
  void download(void *host, const void *device, size_t bytes) override {
    inner->download(host, device, bytes);
  }
  void synchronize(Stream stream) override { inner->synchronize(stream); }

private:
  class Kernel final : public LoadedKernel {
  public:
    Kernel(std::unique_ptr<LoadedKernel> inner, const Interceptor &intercept)
        : inner(std::move(inner)), intercept(intercept) {}

    void launch(const Launch &launch) override { intercept(*inner, launch); }

  private:
    std::unique_ptr<LoadedKernel> inner;
    const Interceptor &intercept;
  };

  std::unique_ptr<Device> inner;
  Interceptor intercept;
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_INTERCEPTINGDEVICE_H
