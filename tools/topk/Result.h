// What `topk select` brings back from the device.

#ifndef TOPK_TOOLS_RESULT_H
#define TOPK_TOOLS_RESULT_H

#include "topk/Support/KernelABI.h"
#include "topk/Support/SelectOptions.h"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace topk::command {

struct Result {
  SelectOptions options;
  int32_t rows = 0;
  int64_t k = 0;
  /// The slots of each row that are stored: k, or the number of columns if that
  /// is less. The rest can only be padding, so a huge k takes no memory.
  int32_t width = 0;
  /// Dense matrices, all empty if there was nothing to launch.
  std::vector<std::byte> indices;
  std::vector<std::byte> values;
  std::vector<std::byte> trace;
};

} // namespace topk::command

#endif // TOPK_TOOLS_RESULT_H
