#include "EmulatorDevice.h"

#include "Fork.h"
#include "Plugins.h"

using namespace topk;

namespace {

/// Owns an object, and has a ForkGuard during each call of it. The emulator
/// needs that, as it has locks of its own and LLVM's.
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

class EmulatedKernel final : public LoadedKernel {
public:
  EmulatedKernel(std::unique_ptr<LoadedKernel> kernel,
                 const ProgressCallback &progress)
      : kernel(std::move(kernel)), progress(progress) {}

  void launch(const Launch &launch) override {
    runBorrowingJob([&] { kernel->launch(launch); }, progress);
  }

private:
  Guarded<LoadedKernel> kernel;
  ProgressCallback progress;
};

class EmulatorDevice final : public Device {
public:
  EmulatorDevice(std::unique_ptr<Device> device,
                 const ProgressCallback &progress)
      : device(std::move(device)), progress(progress) {}

  std::string name() const override { return device->name(); }
  DeviceLimits limits() const override { return device->limits(); }
  CodeFormat codeFormat() const override { return device->codeFormat(); }
  std::unique_ptr<LoadedKernel> load(const Binary &binary) override {
    return std::make_unique<EmulatedKernel>(device->load(binary), progress);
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
  ProgressCallback progress;
};

} // namespace

std::unique_ptr<Device> topk::createEmulator(EmulatorOptions options,
                                             const ProgressCallback &progress) {
  ForkGuard guard;
  static auto *const create =
      openPlugin(pluginPath("libtopk-emulator.so"), "the topk emulator")
          .function<decltype(topk_create_emulator)>("topk_create_emulator");
  if (progress.function)
    options.progress = [](int64_t, int64_t) { throwIfCancelled(); };
  return std::make_unique<EmulatorDevice>(
      std::unique_ptr<Device>(create(options)), progress);
}
