// The entry point of libtopk-emulator.so, which runs kernels on the CPU.

#ifndef TOPK_EMULATOR_EMULATOR_H
#define TOPK_EMULATOR_EMULATOR_H

#include "topk/Support/Device.h"
#include "topk/Support/Export.h"

#include <cstdint>
#include <functional>

namespace topk {

struct EmulatorOptions {
  /// The device to model.
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  /// Whether to report stray accesses, races and misused barriers.
  bool check = false;
  /// Seeds the order in which threads run.
  uint64_t seed = 0;
  /// Called as rows finish, on the thread that launched.
  std::function<void(int64_t done, int64_t rows)> progress;
};

} // namespace topk

/// Returns a new device, which the caller owns.
extern "C" TOPK_EXPORT topk::Device *
topk_create_emulator(const topk::EmulatorOptions &options);

#endif // TOPK_EMULATOR_EMULATOR_H
