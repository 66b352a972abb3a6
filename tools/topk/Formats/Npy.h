// NumPy's .npy format.

#ifndef TOPK_TOOLS_FORMATS_NPY_H
#define TOPK_TOOLS_FORMATS_NPY_H

#include "Tensor.h"

namespace topk::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads versions 1 to 3.
Tensor parseNpy(Bytes file);

/// The bytes that precede a little-endian array in row order.
std::string npyHeader(ElementType type, const Extents &shape);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_NPY_H
