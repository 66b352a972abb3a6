// One launch of a kernel, and the wording of its faults.

#ifndef TOPK_LIB_EMULATOR_GRID_H
#define TOPK_LIB_EMULATOR_GRID_H

#include "Kernel.h"
#include "topk/Support/Device.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/Twine.h"

namespace topk::emulator {

/// A thread's number in its wave: `block * blockSize + thread`.
using ThreadId = uint32_t;

/// The blocks run in *waves*, one wave after another. A wave is a whole
/// cooperative launch, or else one cluster, or else one block.
struct Grid {
  /// Throws unless the launch suits the kernel and the device.
  Grid(const Kernel &kernel, const Launch &launch, const DeviceLimits &limits);

  /// The number in the grid of a block of the running wave.
  int64_t numberOf(int64_t block) const {
    return int64_t{wave} * waveBlocks + block;
  }

  /// Returns "block 3, thread 70 at file:line".
  std::string describe(ThreadId thread, const Site &site) const;
  std::string describe(ThreadId thread) const;

  /// Throws the report of a fault.
  [[noreturn]] void report(ThreadId thread, const Site &site,
                           const llvm::Twine &fault) const;

  const Kernel &kernel;
  std::span<const Argument> arguments;
  /// The address of each argument's value.
  llvm::SmallVector<const void *, 16> values;
  uint32_t clusterSize = 1;
  bool cooperative = false;
  uint32_t waves = 0;
  uint32_t waveBlocks = 1;
  /// The wave that is running.
  uint32_t wave = 0;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_GRID_H
