// Implements the device interface on the CUDA driver.

#include "CudaDevice.h"

#include "Driver.h"

#include <algorithm>
#include <array>

using namespace topk;
using namespace topk::cuda;

/// The first driver that takes kSharedFencePtxVersion, which is CUDA 12.7's.
constexpr int kSharedFenceDriverVersion = 12070;

/// Bounds the array of parameters, so that a launch allocates nothing.
constexpr size_t kMaxArguments = 32;

namespace {

/// Makes a context current, and then gives the thread its own back.
class ContextScope {
public:
  explicit ContextScope(Context context) { driver().contextPush({}, context); }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope() {
    Context popped;
    driver().contextPop.unchecked(&popped);
  }
};

} // namespace

/// Frees a resource. A destructor has nobody to tell of a failure, and a lost
/// context is reported by the next call that can throw.
template <typename Handle>
static void dispose(Context context, const Call<Handle> &call, Handle handle) {
  if (driver().contextPush.unchecked(context) != Status::Success)
    return;
  call.unchecked(handle);
  driver().contextPop.unchecked(&context);
}

/// The address of what the kernel takes by value for `argument`.
static void *parameterAddress(const Argument &argument) {
  const void *address = std::visit(
      []<typename T>(const T &value) -> const void * {
        if constexpr (std::is_same_v<T, MatrixArgument>)
          return &value.matrix;
        else
          return &value;
      },
      argument);
  return const_cast<void *>(address);
}

namespace {

class CudaKernel final : public LoadedKernel {
public:
  CudaKernel(Context context, const Binary &binary)
      : context(context), subject("kernel " + binary.name),
        threads(binary.threads), sharedBytes(binary.sharedBytes),
        cluster(binary.cluster), dependentLaunch(binary.dependentLaunch),
        module(nullptr, Unload{context}) {
    ContextScope scope(context);
    loadModule(binary.code);
    driver().moduleGetFunction(subject, &function, module.get(),
                               binary.name.c_str());
    driver().functionSetAttribute(subject, function,
                                  FunctionAttribute::MaxDynamicSharedBytes,
                                  binary.sharedBytes);
    if (!cluster)
      return;
    driver().functionSetAttribute(
        subject, function, FunctionAttribute::NonPortableClusterSizeAllowed, 1);
    LaunchConfig config{.grid = {kMaxClusterSize, 1, 1},
                        .block = {threads, 1, 1},
                        .sharedBytes = sharedBytes};
    driver().largestCluster(subject, &largestCluster, function, &config);
  }

  void launch(const Launch &launch) override {
    if (launch.arguments.size() > kMaxArguments)
      throw Error(ErrorKind::BadInput, subject + " has more than " +
                                           std::to_string(kMaxArguments) +
                                           " arguments");
    std::array<void *, kMaxArguments> parameters;
    std::ranges::transform(launch.arguments, parameters.begin(),
                           parameterAddress);

    // Whether more than 8 blocks fit depends on the chip, and any number gives
    // the same result.
    auto clusterSize = static_cast<unsigned>(
        std::clamp(largestCluster, 1, launch.clusterSize));
    std::array<LaunchAttribute, 2> attributes;
    LaunchConfig config{
        .grid = {static_cast<unsigned>(launch.rows) * clusterSize, 1, 1},
        .block = {threads, 1, 1},
        .sharedBytes = sharedBytes,
        .stream = launch.stream,
        .attributes = attributes.data(),
        .attributeCount = 0};
    if (cluster)
      attributes[config.attributeCount++] = {
          LaunchAttribute::Kind::ClusterDimension, {clusterSize, 1, 1}};
    if (dependentLaunch)
      attributes[config.attributeCount++] = {
          LaunchAttribute::Kind::ProgrammaticStreamSerialization, {1}};

    ContextScope scope(context);
    driver().launchKernel(subject, &config, function, parameters.data(),
                          nullptr);
  }

private:
  struct Unload {
    Context context;
    void operator()(Module module) const {
      dispose(context, driver().moduleUnload, module);
    }
  };

  void loadModule(const std::string &ptx) {
    std::array<char, 8192> log{};
    std::array options = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
    // The driver takes an integer option in the place of a pointer.
    std::array<void *, 2> values = {log.data(),
                                    reinterpret_cast<void *>(log.size() - 1)};
    Module loaded = nullptr;
    Status status = driver().moduleLoad.unchecked(
        &loaded, ptx.c_str(), options.size(), options.data(), values.data());
    if (status != Status::Success)
      fail("cuModuleLoadDataEx", status, subject, log.data());
    module.reset(loaded);
  }

  Context context;
  std::string subject;
  unsigned threads;
  unsigned sharedBytes;
  bool cluster;
  int largestCluster = 1;
  bool dependentLaunch;
  std::unique_ptr<OpaqueModule, Unload> module;
  Function function = nullptr;
};

class CudaDevice final : public Device {
public:
  CudaDevice(DeviceHandle handle, std::string name, const DeviceLimits &limits)
      : handle(handle), deviceName(std::move(name)), deviceLimits(limits) {
    driver().primaryContextRetain(deviceName, &context, handle);
  }
  CudaDevice(const CudaDevice &) = delete;
  CudaDevice &operator=(const CudaDevice &) = delete;
  ~CudaDevice() override { driver().primaryContextRelease.unchecked(handle); }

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
    return std::make_unique<CudaKernel>(context, binary);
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
    driver().streamSynchronize(deviceName, stream);
  }

private:
  DeviceHandle handle;
  std::string deviceName;
  DeviceLimits deviceLimits;
  Context context = nullptr;
};

} // namespace

static DeviceHandle findDevice(int ordinal) {
  if (Status status = driver().init.unchecked(0); status != Status::Success)
    throw Error(ErrorKind::Unavailable, "cuInit failed: " + describe(status));
  int count = 0;
  driver().deviceGetCount({}, &count);
  if (ordinal < 0 || ordinal >= count)
    throw Error(ErrorKind::Unavailable,
                "there is no GPU " + std::to_string(ordinal) +
                    ": the CUDA driver lists " + std::to_string(count));
  DeviceHandle handle = 0;
  driver().deviceGet({}, &handle, ordinal);
  return handle;
}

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
           version >= kSharedFenceDriverVersion},
          query(DeviceAttribute::Multiprocessors),
          query(DeviceAttribute::ClusterLaunch) ? kMaxClusterSize : 1};
}

static DeviceLimits lowerOfEach(const DeviceLimits &a, const DeviceLimits &b) {
  return {{std::min(a.target.sm, b.target.sm),
           std::min(a.target.sharedBytes, b.target.sharedBytes),
           a.target.sharedFences && b.target.sharedFences},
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
                  std::to_string(kArchitectures.front().sm) + " or newer");
}

std::unique_ptr<Device>
topk::createCudaDevice(int ordinal,
                       const std::optional<DeviceLimits> &ceiling) {
  DeviceHandle handle = findDevice(ordinal);
  std::array<char, 256> buffer{};
  driver().deviceGetName({}, buffer.data(), buffer.size() - 1, handle);
  std::string name = buffer.data();

  DeviceLimits limits = queryLimits(handle, name);
  if (ceiling)
    limits = lowerOfEach(limits, *ceiling);
  return std::make_unique<CudaDevice>(handle, name,
                                      roundToKnownArchitecture(limits, name));
}
