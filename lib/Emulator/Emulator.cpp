// The emulator as a Device.

#include "topk/Emulator/Emulator.h"

#include "DeviceMemory.h"
#include "Execute/Wave.h"
#include "Grid.h"
#include "Mapping.h"
#include "Translate/HostKernel.h"
#include "topk/Support/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

namespace topk::emulator {
namespace {

class Emulator final : public Device {
public:
  explicit Emulator(EmulatorOptions options) : options(std::move(options)) {}

  std::string name() const override {
    return "emulated sm_" + std::to_string(options.limits.target.sm);
  }
  DeviceLimits limits() const override { return options.limits; }
  CodeFormat codeFormat() const override { return CodeFormat::Bitcode; }
  std::unique_ptr<LoadedKernel> load(const Binary &binary) override;

  void *allocate(size_t bytes) override { return memory.allocate(bytes); }
  void release(void *device) noexcept override { memory.release(device); }
  void upload(void *device, const void *host, size_t bytes) override {
    memory.checkCopy(device, bytes);
    if (bytes != 0)
      std::memcpy(device, host, bytes);
  }
  void download(void *host, const void *device, size_t bytes) override {
    memory.checkCopy(device, bytes);
    if (bytes != 0)
      std::memcpy(host, device, bytes);
  }
  // Launches and copies are complete when they return.
  void synchronize(Stream) override {}

  void run(const Kernel &kernel, const Launch &launch);

private:
  EmulatorOptions options;
  DeviceMemory memory;
  /// Launches take turns, since they reuse one wave's stacks and memory.
  std::mutex launchMutex;
  Wave wave;
};

class EmulatedKernel final : public LoadedKernel {
public:
  EmulatedKernel(Emulator &device, const Binary &binary, bool check)
      : device(device), compiled(binary, check) {}

  void launch(const Launch &launch) override {
    device.run(compiled.kernel(), launch);
  }

private:
  Emulator &device;
  HostKernel compiled;
};

} // namespace

std::unique_ptr<LoadedKernel> Emulator::load(const Binary &binary) {
  int mostShared = options.limits.target.sharedBytes;
  if (binary.threads <= 0 || binary.threads > kMaxBlockSize ||
      binary.threads % kWarpSize != 0)
    refuseKernel(binary.name,
                 llvm::formatv("a block has {0} threads, but must be from 1 to "
                               "{1} whole warps",
                               binary.threads, kMaxBlockSize / kWarpSize));
  if (binary.sharedBytes < 0 || binary.sharedBytes > mostShared)
    refuseKernel(binary.name,
                 llvm::formatv("it needs {0} bytes of shared memory, but the "
                               "device has {1}",
                               binary.sharedBytes, mostShared));
  if (binary.cluster && binary.grid)
    refuseKernel(binary.name, "it asks for both clusters and a grid");

  // LLVM aborts when an allocation fails, so first see that the process has
  // room for every translation under way. One takes about 190 times its
  // bitcode, and malloc maps 128 MiB to give a thread its heap.
  constexpr size_t kBytesPerCodeByte = 320, kHeapBytes = size_t{128} << 20;
  static std::atomic<size_t> translating = 0;
  size_t bytes = kBytesPerCodeByte * binary.code.size();
  llvm::scope_exit finish([bytes] { translating -= bytes; });
  mapSparse(kHeapBytes + (translating += bytes)).reset();
  return std::make_unique<EmulatedKernel>(*this, binary, options.check);
}

static void poison(const MatrixArgument &argument) {
  const MatrixRef &matrix = argument.matrix;
  for (int64_t row = 0; row < matrix.rows; ++row)
    for (int64_t column = 0; column < matrix.columns; ++column) {
      int64_t index = row * matrix.rowStride + column * matrix.columnStride;
      std::fill_n(static_cast<std::byte *>(matrix.data) +
                      index * argument.elementBytes,
                  argument.elementBytes, kPoison);
    }
}

void Emulator::run(const Kernel &kernel, const Launch &launch) {
  Grid grid(kernel, launch, options.limits);
  std::scoped_lock lock(launchMutex);
  for (const Argument &argument : launch.arguments)
    if (const auto *matrix = std::get_if<MatrixArgument>(&argument);
        matrix && matrix->scratch)
      poison(*matrix);
  for (; grid.wave < grid.waves; ++grid.wave) {
    wave.run(grid, options.check, options.seed);
    if (options.progress)
      options.progress(grid.cooperative ? launch.rows : grid.wave + 1,
                       launch.rows);
  }
}

} // namespace topk::emulator

topk::Device *topk_create_emulator(const topk::EmulatorOptions &options) {
  return new topk::emulator::Emulator(options);
}
