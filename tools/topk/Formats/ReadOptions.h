// Which tensor to take from a file, and what the file cannot say about it.

#ifndef TOPK_TOOLS_FORMATS_READOPTIONS_H
#define TOPK_TOOLS_FORMATS_READOPTIONS_H

#include "topk/Support/ElementType.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>

namespace topk::formats {

struct ReadOptions {
  std::optional<std::string> name;
  /// Whether a file's only tensor is taken whatever its name.
  bool anySingle = false;
  /// The type of elements that NumPy saved as raw bytes. A file that names its
  /// type must agree with it.
  std::optional<ElementType> type;
  /// The most that an array of an archive may unpack to.
  uint64_t mostUnpackedBytes = std::numeric_limits<uint64_t>::max();
};

/// The position in `names` of the tensor that the options ask for.
size_t chooseTensor(std::span<const std::string> names,
                    const ReadOptions &options);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_READOPTIONS_H
