// NumPy's .npy format.

#ifndef TOPK_TOOLS_FORMATS_NPY_H
#define TOPK_TOOLS_FORMATS_NPY_H

#include "ReadOptions.h"
#include "Tensor.h"

namespace topk::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  Layout layout;
  /// The bytes that precede the data.
  uint64_t size;
};

/// Reads a header of version 1 to 3 from the `start` of a file, and checks it
/// against the file's whole size.
NpyHeader parseNpyHeader(Bytes start, uint64_t fileBytes,
                         const ReadOptions &options);

Tensor parseNpy(Bytes file, const ReadOptions &options);

/// The bytes that precede a little-endian array in row order.
std::string npyHeader(ElementType type, const Extents &shape);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_NPY_H
