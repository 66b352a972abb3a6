#include "Execute/WarpOperation.h"

#include "Lanes.h"

#include <algorithm>
#include <functional>

namespace topk::emulator {

/// The lane that a shuffle reads: its own, if the source is out of range.
static uint32_t shuffleSource(WarpOperation operation, uint32_t lane,
                              const LaneOperands &operands) {
  uint32_t offset = operands.source % kWarpSize;
  uint32_t segment = (operands.clamp >> 8) % kWarpSize;
  uint32_t bound = (lane & segment) | ((operands.clamp % kWarpSize) & ~segment);
  if (operation == WarpOperation::ShuffleUp)
    return lane >= bound + offset ? lane - offset : lane;

  uint32_t source = (lane & segment) | (offset & ~segment);
  if (operation == WarpOperation::ShuffleDown)
    source = lane + offset;
  else if (operation == WarpOperation::ShuffleXor)
    source = lane ^ offset;
  return source <= bound ? source : lane;
}

void evaluate(WarpOperation operation, uint32_t lanes,
              const PerLane<LaneOperands> &operands,
              PerLane<uint32_t> &results) {
  auto setEach = [&](auto resultOf) {
    forEachLane(lanes, [&](uint32_t lane) { results[lane] = resultOf(lane); });
  };
  auto broadcast = [&](uint32_t result) {
    setEach([&](uint32_t) { return result; });
  };
  auto lanesHolding = [&](uint64_t value) {
    uint32_t found = 0;
    forEachLane(lanes, [&](uint32_t lane) {
      found |= uint32_t{operands[lane].value == value} << lane;
    });
    return found;
  };
  auto reduce = [&]<typename T>(T total, auto combine) {
    forEachLane(lanes, [&](uint32_t lane) {
      total = combine(total, static_cast<T>(operands[lane].value));
    });
    broadcast(total);
  };

  switch (operation) {
  case WarpOperation::Barrier:
  case WarpOperation::Converge:
    return;
  case WarpOperation::ShuffleIndex:
  case WarpOperation::ShuffleUp:
  case WarpOperation::ShuffleDown:
  case WarpOperation::ShuffleXor:
    return setEach([&](uint32_t lane) {
      // Reading a lane outside the mask is legal, but the value is undefined.
      constexpr uint32_t kUndefined = 0x01010101U * static_cast<int>(kPoison);
      uint32_t source = shuffleSource(operation, lane, operands[lane]);
      return ((lanes >> source) & 1) != 0
                 ? static_cast<uint32_t>(operands[source].value)
                 : kUndefined;
    });
  case WarpOperation::Ballot:
    return broadcast(lanesHolding(1));
  case WarpOperation::Match:
    return setEach(
        [&](uint32_t lane) { return lanesHolding(operands[lane].value); });
  case WarpOperation::Add:
    return reduce(0U, std::plus());
  case WarpOperation::Min:
    return reduce(INT32_MAX, std::ranges::min);
  case WarpOperation::Max:
    return reduce(INT32_MIN, std::ranges::max);
  case WarpOperation::UMin:
    return reduce(UINT32_MAX, std::ranges::min);
  case WarpOperation::UMax:
    return reduce(0U, std::ranges::max);
  case WarpOperation::And:
    return reduce(UINT32_MAX, std::bit_and());
  case WarpOperation::Or:
    return reduce(0U, std::bit_or());
  case WarpOperation::Xor:
    return reduce(0U, std::bit_xor());
  }
}

} // namespace topk::emulator
