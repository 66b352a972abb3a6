// An array as a file holds it, and its conversion to what a kernel reads.
// Every problem with a file is thrown as ErrorKind::BadInput.

#ifndef TOPK_TOOLS_FORMATS_TENSOR_H
#define TOPK_TOOLS_FORMATS_TENSOR_H

#include "topk/Support/ElementType.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace topk::formats {

using Bytes = std::span<const std::byte>;
using Extents = std::vector<int64_t>;

/// NumPy's own limit. It keeps the headers that we write within version 1.
inline constexpr size_t kMaxDimensions = 64;

/// How a file stores an array.
struct Layout {
  ElementType type;
  Extents shape;
  bool bigEndian = false;
  /// Whether the first index, rather than the last, varies fastest.
  bool fortranOrder = false;
};

/// An array that is still in its file, so that its layout can be refused before
/// its data takes any memory.
struct Tensor : Layout {
  /// Copies or unpacks the data, which has the size that the layout calls for.
  std::function<std::vector<std::byte>()> load;
};

/// A tensor whose data lies uncompressed in the file.
Tensor viewTensor(const Layout &layout, Bytes data);

/// Dense rows in the host's byte order.
struct Scores {
  ElementType type;
  /// The dimensions that count as rows: all but the last.
  Extents leadingShape;
  int32_t rows;
  int32_t columns;
  std::vector<std::byte> data;
};

Scores toScores(const Tensor &tensor);

void requireIntegers(const Layout &layout);

/// The elements of an integer tensor, with the last index varying fastest.
std::vector<int64_t> toIntegers(const Tensor &tensor);

/// The bytes that an array takes. Throws if they exceed 63 bits.
int64_t byteCount(const Extents &shape, int elementBytes);

/// Throws unless the data after a header has the size that the header states.
/// `claim` is what the message says before that size.
void checkDataSize(const std::string &claim, uint64_t stated, uint64_t actual);

/// Spells a shape as a Python tuple.
std::string formatShape(const Extents &shape);

/// Quotes text from a file, shortened and made safe for a terminal.
std::string quote(std::string_view text);

[[noreturn]] void reject(const std::string &problem);

inline std::string_view asText(Bytes bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

inline Bytes asBytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// Reads a little-endian integer of up to eight bytes.
uint64_t loadUnsigned(Bytes bytes);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_TENSOR_H
