// Implements the device interface on the CUDA driver.

#include "CudaDevice.h"

#include "CudaKernel.h"

#include <algorithm>
#include <array>

using namespace topk;
using namespace topk::cuda;

/// The first driver that takes kNewPtxVersion, which is CUDA 12.7's.
constexpr int kNewPtxDriverVersion = 12070;

namespace {

/// A reference to a GPU's primary context.
struct PrimaryContext {
  PrimaryContext(DeviceHandle device, const std::string &name)
      : device(device) {
    driver().primaryContextRetain(name, &handle, device);
  }
  PrimaryContext(const PrimaryContext &) = delete;
  PrimaryContext &operator=(const PrimaryContext &) = delete;
  ~PrimaryContext() { driver().primaryContextRelease.unchecked(device); }

  DeviceHandle device;
  Context handle = nullptr;
};

class CudaDevice final : public Device {
public:
  CudaDevice(const ContextRef &context, GpuDescription gpu,
             std::unique_ptr<PrimaryContext> primary = nullptr)
      : primary(std::move(primary)), context(context),
        deviceName(std::move(gpu.name)), deviceLimits(gpu.limits) {}

  std::string name() const override { return deviceName; }
  DeviceLimits limits() const override { return deviceLimits; }
  CodeFormat codeFormat() const override { return CodeFormat::Ptx; }

  std::unique_ptr<LoadedKernel> load(const Binary &binary) override {
    // The driver would let a kernel past a limit that the caller has lowered.
    if (binary.sharedBytes > deviceLimits.target.sharedBytes)
      throw Error(ErrorKind::Device,
                  "kernel " + binary.name + " needs " +
                      std::to_string(binary.sharedBytes) +
                      " bytes of shared memory, but the limit is " +
                      std::to_string(deviceLimits.target.sharedBytes));
    return cuda::load(context, binary, deviceLimits.multiprocessors);
  }

  void *allocate(size_t bytes) override {
    if (bytes == 0)
      return nullptr;
    ContextScope scope(context);
    void *memory = nullptr;
    driver().allocate(std::to_string(bytes) + " bytes", &memory, bytes);
    return memory;
  }

  void release(void *memory) noexcept override {
    if (memory)
      dispose(context, driver().release, memory);
  }

  void upload(void *device, const void *host, size_t bytes) override {
    if (bytes == 0)
      return;
    ContextScope scope(context);
    driver().upload(deviceName, device, host, bytes);
    // From pageable memory, the copy returns once the data is staged.
    driver().streamSynchronize(deviceName, nullptr);
  }

  void download(void *host, const void *device, size_t bytes) override {
    if (bytes == 0)
      return;
    ContextScope scope(context);
    driver().download(deviceName, host, device, bytes);
  }

  void synchronize(Stream stream) override {
    ContextScope scope(context);
    BesideCapture beside;
    driver().streamSynchronize(deviceName, stream);
  }

  bool isCapturing(Stream stream) override {
    ContextScope scope(context);
    CaptureStatus status = CaptureStatus::None;
    driver().streamIsCapturing(deviceName, stream, &status);
    return status != CaptureStatus::None;
  }

  void checkHealth() override {
    ContextScope scope(context);
    if (Status status = probeCurrentContext(); status != Status::Success)
      fail("the query of a new stream", status, deviceName);
  }

private:
  std::unique_ptr<PrimaryContext> primary;
  ContextRef context;
  std::string deviceName;
  DeviceLimits deviceLimits;
};

} // namespace

static DeviceLimits queryLimits(DeviceHandle handle, const std::string &name) {
  auto query = [&](DeviceAttribute attribute) {
    int value = 0;
    driver().deviceGetAttribute(name, &value, attribute, handle);
    return value;
  };
  int sm = 10 * query(DeviceAttribute::CapabilityMajor) +
           query(DeviceAttribute::CapabilityMinor);
  int version = 0;
  driver().getVersion({}, &version);
  return {{sm, query(DeviceAttribute::OptInSharedBytes),
           version >= kNewPtxDriverVersion},
          query(DeviceAttribute::Multiprocessors),
          query(DeviceAttribute::ClusterLaunch) ? kMaxClusterSize : 1};
}

static DeviceLimits lowerOfEach(const DeviceLimits &a, const DeviceLimits &b) {
  return {{std::min(a.target.sm, b.target.sm),
           std::min(a.target.sharedBytes, b.target.sharedBytes),
           a.target.newPtx && b.target.newPtx},
          std::min(a.multiprocessors, b.multiprocessors),
          std::min(a.maxClusterSize, b.maxClusterSize)};
}

/// PTX runs on every later GPU, so an unknown one is treated as the newest
/// known architecture before it.
static DeviceLimits roundToKnownArchitecture(const DeviceLimits &limits,
                                             const std::string &name) {
  for (auto architecture = kArchitectures.rbegin();
       architecture != kArchitectures.rend(); ++architecture) {
    if (architecture->sm > limits.target.sm)
      continue;
    DeviceLimits known = typicalLimits(*architecture);
    known.multiprocessors = limits.multiprocessors;
    return lowerOfEach(limits, known);
  }
  throw Error(ErrorKind::Unavailable,
              name + " is sm_" + std::to_string(limits.target.sm) +
                  ", and topk needs sm_" +
                  std::to_string(kArchitectures.front().sm) +
                  " or newer; choose another GPU with CUDA_VISIBLE_DEVICES" +
                  kWithoutGpu);
}

static GpuDescription describeGpu(DeviceHandle handle,
                                  const std::optional<DeviceLimits> &ceiling) {
  std::array<char, 256> buffer{};
  driver().deviceGetName({}, buffer.data(), buffer.size() - 1, handle);
  std::string name = buffer.data();

  DeviceLimits limits = queryLimits(handle, name);
  return {name, limits.target.sm,
          roundToKnownArchitecture(
              lowerOfEach(limits, ceiling.value_or(limits)), name)};
}

GpuDescription topk::describeCudaDevice(int ordinal) {
  return describeGpu(findDevice(ordinal), std::nullopt);
}

std::unique_ptr<Device>
topk::createCudaDevice(int ordinal,
                       const std::optional<DeviceLimits> &ceiling) {
  DeviceHandle handle = findDevice(ordinal);
  GpuDescription gpu = describeGpu(handle, ceiling);
  auto primary = std::make_unique<PrimaryContext>(handle, gpu.name);
  ContextRef context = identify(primary->handle);
  return std::make_unique<CudaDevice>(context, gpu, std::move(primary));
}

std::unique_ptr<Device> topk::borrowCudaDevice(const ContextRef &context) {
  ContextScope scope(context);
  DeviceHandle handle = 0;
  driver().contextGetDevice({}, &handle);
  return std::make_unique<CudaDevice>(context,
                                      describeGpu(handle, std::nullopt));
}
