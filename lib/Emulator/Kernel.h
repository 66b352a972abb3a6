// What translating a kernel yields, for the code that runs and checks it.

#ifndef TOPK_LIB_EMULATOR_KERNEL_H
#define TOPK_LIB_EMULATOR_KERNEL_H

#include "topk/Support/Target.h"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace topk::emulator {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kAllLanes = ~uint32_t{0};
inline constexpr int kMaxBlockSize = 1024;
/// The most threads that run at once: those of the largest cluster.
inline constexpr int kMaxWaveThreads = kMaxClusterSize * kMaxBlockSize;

/// The distance between the shared memories of a wave's blocks. It is far
/// more than their size, so that an overrun rarely lands in a neighbour.
inline constexpr int64_t kSharedStride = int64_t{1} << 24;

/// Fills whatever a GPU leaves undefined.
inline constexpr std::byte kPoison{0x7B};

enum class AccessKind : uint8_t { Read, Write, Atomic, AtomicRead };

constexpr bool modifies(AccessKind kind) {
  return kind == AccessKind::Write || kind == AccessKind::Atomic;
}

enum class Space : uint8_t {
  /// Shared or global; only the address tells which.
  Generic,
  Global,
  /// The thread's own block.
  Shared,
  /// Any block of the cluster.
  ClusterShared,
};

struct SharedArray {
  int64_t offset = 0;
  int64_t bytes = 0;

  bool operator==(const SharedArray &) const = default;
};

/// An instruction that calls the emulator. Its address identifies it.
struct Site {
  /// The source line, as `file:line`.
  std::string location;

  // The rest describes an access to memory.
  AccessKind kind = AccessKind::Read;
  Space space = Space::Generic;
  uint64_t alignment = 1;
  /// The array that the address derives from, if there is just one.
  std::optional<SharedArray> array;
  /// The matrix parameter that the address derives from, if there is just one.
  std::optional<unsigned> parameter;
};

/// A thread's special registers, which the translated kernel reads directly.
struct Registers {
  std::byte *shared;
  uint32_t thread;
  uint32_t blockSize;
  uint32_t lane;
  uint32_t block;
  uint32_t blocks;
  uint32_t cluster;
  uint32_t rank;
  uint32_t clusterSize;
  /// `envreg1` and `envreg2`: the halves of the address of the driver's memory.
  uint32_t driverHigh;
  uint32_t driverLow;
};

/// In the order of the alternatives of `Argument`.
enum class ParameterKind : uint8_t { Matrix, I32, I64, F32, F64 };

struct Thread;

struct Kernel {
  /// `arguments` points at each argument's value, as for `cuLaunchKernel`.
  using Entry = void(Thread *thread, const Registers *registers,
                     const void *const *arguments);

  std::string name;
  uint32_t blockSize = 0;
  int64_t sharedBytes = 0;
  bool cluster = false;
  bool grid = false;
  bool dependentLaunch = false;

  Entry *entry = nullptr;
  size_t frameBytes = 0;
  std::vector<ParameterKind> parameters;
  /// A deque, since the compiled code holds the addresses of its elements.
  std::deque<Site> sites;
  /// A power of two that divides the address and the size of every write, so
  /// that the checker need not tell smaller units apart.
  uint64_t granule = 16;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_KERNEL_H
