#include "GuardedWorkspace.h"

#include <algorithm>
#include <array>

using namespace topk;
using namespace topk::test;

/// It is odd, so that the workspace is misaligned.
constexpr size_t kGuardBytes = 1027;
constexpr std::byte kJunk{0xA5};

GetWorkspace GuardedWorkspace::provider() {
  return [this](size_t wanted) {
    if (!buffer || wanted != bytes)
      buffer.emplace(*device, std::vector(wanted + 2 * kGuardBytes, kJunk));
    bytes = wanted;
    return buffer->data() + kGuardBytes;
  };
}

std::optional<std::string> GuardedWorkspace::findDamage() const {
  if (!buffer)
    return std::nullopt;
  for (auto [side, start] :
       {std::pair("before", size_t{0}), {"past", kGuardBytes + bytes}}) {
    std::array<std::byte, kGuardBytes> band{};
    device->download(band.data(), buffer->data() + start, kGuardBytes);
    if (std::ranges::count(band, kJunk) != kGuardBytes)
      return std::string("a write went ") + side + " the workspace";
  }
  return std::nullopt;
}
