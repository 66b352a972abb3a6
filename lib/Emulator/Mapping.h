// Address space that costs memory only where it is touched.

#ifndef TOPK_LIB_EMULATOR_MAPPING_H
#define TOPK_LIB_EMULATOR_MAPPING_H

#include <cstddef>
#include <memory>

namespace topk::emulator {

struct Unmap {
  size_t bytes = 0;
  void operator()(std::byte *memory) const;
};

using Mapping = std::unique_ptr<std::byte, Unmap>;

/// Returns zeroed, page-aligned memory. Throws if there is no room for it.
Mapping mapSparse(size_t bytes);

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_MAPPING_H
