// The results of shuffles, votes, matches and reductions.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_WARPOPERATION_H
#define TOPK_LIB_EMULATOR_EXECUTE_WARPOPERATION_H

#include "Kernel.h"

#include <array>
#include <cstdint>

namespace topk::emulator {

enum class WarpOperation : uint32_t {
  /// Waits for the lanes, and orders their accesses to memory.
  Barrier,
  /// Only waits for the lanes, as every `.aligned` instruction needs.
  Converge,
  ShuffleIndex,
  ShuffleUp,
  ShuffleDown,
  ShuffleXor,
  Ballot,
  Match,
  Add,
  Min,
  Max,
  UMin,
  UMax,
  And,
  Or,
  Xor,
};

struct LaneOperands {
  uint64_t value = 0;
  /// A shuffle's `b` and `c` operands, as PTX defines them.
  uint32_t source = 0;
  uint32_t clamp = 0;
};

template <typename T>
using PerLane = std::array<T, kWarpSize>;

/// Sets the result of each of `lanes`, and leaves the others alone.
void evaluate(WarpOperation operation, uint32_t lanes,
              const PerLane<LaneOperands> &operands,
              PerLane<uint32_t> &results);

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_EXECUTE_WARPOPERATION_H
