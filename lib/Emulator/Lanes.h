// Iteration over a mask of lanes.

#ifndef TOPK_LIB_EMULATOR_LANES_H
#define TOPK_LIB_EMULATOR_LANES_H

#include <bit>
#include <cstdint>

namespace topk::emulator {

/// Calls `visit` with the number of each lane in the mask, from the lowest.
template <typename Visitor>
void forEachLane(uint32_t lanes, Visitor visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(static_cast<uint32_t>(std::countr_zero(lanes)));
}

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_LANES_H
