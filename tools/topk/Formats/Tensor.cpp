// Brings a tensor into row order and the host's byte order.

#include "Tensor.h"

#include "TypeNames.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

using namespace topk;
using namespace topk::formats;

static_assert(std::endian::native == std::endian::little);

void formats::reject(const std::string &problem) {
  throw Error(ErrorKind::BadInput, problem);
}

uint64_t formats::loadUnsigned(Bytes bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

std::string formats::formatShape(const Extents &shape) {
  std::string text;
  for (int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

std::string formats::quote(std::string_view text) {
  constexpr size_t kMostCharacters = 100;
  std::string shown(text.substr(0, kMostCharacters));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + (text.size() > kMostCharacters ? "...'" : "'");
}

int64_t formats::byteCount(const Extents &shape, int elementBytes) {
  if (std::ranges::count(shape, 0) != 0)
    return 0;
  int64_t bytes = elementBytes;
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      reject("the shape " + formatShape(shape) + " is too large for any file");
  return bytes;
}

void formats::checkDataSize(const std::string &claim, uint64_t stated,
                            uint64_t actual) {
  if (stated != actual)
    reject(std::string("the file is ") +
           (actual < stated ? "truncated" : "too long") +
           " or its header is wrong: " + claim + " " + std::to_string(stated) +
           " bytes, but " + std::to_string(actual) + " follow the header");
}

Tensor formats::viewTensor(const Layout &layout, Bytes data) {
  return {layout, [data] { return std::vector(data.begin(), data.end()); }};
}

static std::vector<std::byte> fromFortranOrder(const Layout &tensor,
                                               Bytes data) {
  size_t rank = tensor.shape.size();
  size_t elementBytes = byteSize(tensor.type);
  Extents strides(rank, byteSize(tensor.type));
  for (size_t axis = 1; axis < rank; ++axis)
    strides[axis] = strides[axis - 1] * tensor.shape[axis - 1];

  std::vector<std::byte> result(data.size());
  Extents position(rank, 0);
  int64_t from = 0;
  for (size_t to = 0; to < result.size(); to += elementBytes) {
    std::memcpy(&result[to], &data[from], elementBytes);
    // Step the position like an odometer, last axis first.
    for (size_t axis = rank; axis-- > 0;) {
      from += strides[axis];
      if (++position[axis] < tensor.shape[axis])
        break;
      from -= strides[axis] * tensor.shape[axis];
      position[axis] = 0;
    }
  }
  return result;
}

static std::vector<std::byte> normalize(const Tensor &tensor) {
  std::vector<std::byte> data = tensor.load();
  if (tensor.fortranOrder && !data.empty())
    data = fromFortranOrder(tensor, data);
  int elementBytes = byteSize(tensor.type);
  if (tensor.bigEndian)
    for (auto at = data.begin(); at != data.end(); at += elementBytes)
      std::reverse(at, at + elementBytes);
  return data;
}

Scores formats::toScores(const Tensor &tensor) {
  if (tensor.shape.empty())
    reject("it holds one scalar, but scores need at least one dimension");
  Extents leadingShape(tensor.shape.begin(), tensor.shape.end() - 1);
  int64_t rows = byteCount(leadingShape, 1);
  int64_t columns = tensor.shape.back();
  if (std::max(rows, columns) > std::numeric_limits<int32_t>::max())
    reject("the shape " + formatShape(tensor.shape) +
           " has more than 2^31 - 1 rows or columns");
  return {tensor.type, leadingShape, static_cast<int32_t>(rows),
          static_cast<int32_t>(columns), normalize(tensor)};
}

void formats::requireIntegers(const Layout &layout) {
  if (isFloat(layout.type))
    reject("it must hold integers, not " +
           std::string(namesOf(layout.type).numpy));
}

std::vector<int64_t> formats::toIntegers(const Tensor &tensor) {
  requireIntegers(tensor);
  int elementBytes = byteSize(tensor.type);
  std::vector<std::byte> data = normalize(tensor);
  std::vector<int64_t> integers;
  int spareBits = 64 - 8 * elementBytes;
  for (size_t at = 0; at < data.size(); at += elementBytes) {
    uint64_t bits = loadUnsigned(Bytes(data).subspan(at, elementBytes));
    if (!isUnsigned(tensor.type))
      integers.push_back(static_cast<int64_t>(bits << spareBits) >> spareBits);
    else if (bits <= std::numeric_limits<int64_t>::max())
      integers.push_back(static_cast<int64_t>(bits));
    else
      reject("the value " + std::to_string(bits) + " does not fit int64");
  }
  return integers;
}
