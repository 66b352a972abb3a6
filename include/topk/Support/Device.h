// The interface behind which the CUDA driver, the CPU and the emulator stand.
// Every failure is thrown as a topk::Error.

#ifndef TOPK_SUPPORT_DEVICE_H
#define TOPK_SUPPORT_DEVICE_H

#include "topk/Support/KernelABI.h"
#include "topk/Support/Target.h"

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <variant>

namespace topk {

/// What the planner needs to know of a device.
struct DeviceLimits {
  Target target;
  /// Those of a CPU are the threads that it may use.
  int multiprocessors = 1;
  /// The most blocks in a cluster; 1 if the device has no clusters.
  int maxClusterSize = 1;

  /// Whether the device gives each launch a workspace of its own, and so needs
  /// none from the caller.
  bool providesWorkspace() const { return target.isCpu(); }
};

/// The limits of a typical device of an architecture.
inline DeviceLimits typicalLimits(const Architecture &architecture) {
  return {{architecture.sm, architecture.sharedBytes},
          architecture.multiprocessors,
          architecture.maxClusterSize()};
}

/// A matrix argument, with what the emulator needs to check accesses to it.
struct MatrixArgument {
  MatrixRef matrix;
  int elementBytes = 0;
  bool writable = false;
  /// Whether it is a workspace, which holds nothing until the kernel writes it.
  bool scratch = false;
};

using Argument = std::variant<MatrixArgument, int32_t, int64_t, float, double>;

/// It bounds arrays of arguments, so that a launch allocates nothing.
inline constexpr size_t kMaxKernelArguments = 34;
/// The rest are the ones that KernelABI.h adds.
inline constexpr size_t kMaxProgramArguments = kMaxKernelArguments - 4;

/// A CUstream, or null for the default stream.
using Stream = void *;

struct Launch {
  /// The grid has `rows * clusterSize` blocks. Rows that share a block count as
  /// one. A device lowers `clusterSize` to what it has room for.
  int32_t rows = 0;
  int clusterSize = 1;
  std::span<const Argument> arguments;
  Stream stream = nullptr;
  /// Whether a kernel that is able to may start while the one before it runs.
  bool dependent = true;
};

/// A kernel that is ready to launch. It must not outlive its device.
class LoadedKernel {
public:
  virtual ~LoadedKernel() = default;

  /// Enqueues the kernel. The CPU and the emulator run it to its end instead.
  virtual void launch(const Launch &launch) = 0;
};

class Device {
public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual DeviceLimits limits() const = 0;
  virtual CodeFormat codeFormat() const = 0;
  virtual std::unique_ptr<LoadedKernel> load(const Binary &binary) = 0;

  /// Returns memory aligned to 256 bytes, or null for a size of 0.
  virtual void *allocate(size_t bytes) = 0;
  virtual void release(void *memory) noexcept = 0;
  /// Copies are ordered with the default stream, and complete on return.
  virtual void upload(void *device, const void *host, size_t bytes) = 0;
  virtual void download(void *host, const void *device, size_t bytes) = 0;
  virtual void synchronize(Stream stream) = 0;

  /// Whether the stream's work goes into a graph.
  virtual bool isCapturing(Stream stream) { return false; }
  /// Throws if a fault has left the device unusable. It waits for no work.
  virtual void checkHealth() {}
};

} // namespace topk

#endif // TOPK_SUPPORT_DEVICE_H
