// Brings a tensor into row order and the host's byte order.

#include "Tensor.h"

#include "topk/Support/Error.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

using namespace topk;
using namespace topk::formats;
using Kind = ScalarType::Kind;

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

static std::vector<std::byte> fromFortranOrder(const Tensor &tensor) {
  size_t rank = tensor.shape.size();
  size_t elementBytes = tensor.type.bytes;
  Extents strides(rank, tensor.type.bytes);
  for (size_t axis = 1; axis < rank; ++axis)
    strides[axis] = strides[axis - 1] * tensor.shape[axis - 1];

  std::vector<std::byte> result(tensor.data.size());
  Extents position(rank, 0);
  int64_t from = 0;
  for (size_t to = 0; to < result.size(); to += elementBytes) {
    std::memcpy(&result[to], &tensor.data[from], elementBytes);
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
  if (tensor.data.empty())
    return {};
  std::vector<std::byte> data =
      tensor.fortranOrder
          ? fromFortranOrder(tensor)
          : std::vector<std::byte>(tensor.data.begin(), tensor.data.end());
  if (tensor.bigEndian)
    for (auto at = data.begin(); at != data.end(); at += tensor.type.bytes)
      std::reverse(at, at + tensor.type.bytes);
  return data;
}

static std::string nameOf(ScalarType type) {
  std::string bits = std::to_string(8 * type.bytes);
  if (type.kind == Kind::Signed || type.kind == Kind::Unsigned)
    return (type.kind == Kind::Signed ? "int" : "uint") + bits;
  return (type.kind == Kind::Float ? "float" : "bfloat") + bits;
}

static ElementType scoreType(ScalarType type) {
  if (type.kind == Kind::BrainFloat)
    return ElementType::BF16;
  using enum ElementType;
  for (ElementType candidate : {F16, F32, F64, I32, I64})
    if (type.kind == (isFloat(candidate) ? Kind::Float : Kind::Signed) &&
        type.bytes == byteSize(candidate))
      return candidate;
  reject("scores must be float16, bfloat16, float32, float64, int32 or int64, "
         "not " +
         nameOf(type));
}

Scores formats::toScores(const Tensor &tensor) {
  ElementType type = scoreType(tensor.type);
  if (tensor.shape.empty())
    reject("it holds one scalar, but scores need at least one dimension");
  Extents leadingShape(tensor.shape.begin(), tensor.shape.end() - 1);
  int64_t rows = byteCount(leadingShape, 1);
  int64_t columns = tensor.shape.back();
  if (std::max(rows, columns) > std::numeric_limits<int32_t>::max())
    reject("the shape " + formatShape(tensor.shape) +
           " has more than 2^31 - 1 rows or columns");
  return {type, leadingShape, static_cast<int32_t>(rows),
          static_cast<int32_t>(columns), normalize(tensor)};
}

std::vector<int64_t> formats::toIntegers(const Tensor &tensor) {
  auto [kind, elementBytes] = tensor.type;
  if (kind != Kind::Signed && kind != Kind::Unsigned)
    reject("it must hold integers, not " + nameOf(tensor.type));

  std::vector<std::byte> data = normalize(tensor);
  std::vector<int64_t> integers;
  int spareBits = 64 - 8 * elementBytes;
  for (size_t at = 0; at < data.size(); at += elementBytes) {
    uint64_t bits = loadUnsigned(Bytes(data).subspan(at, elementBytes));
    if (kind == Kind::Signed)
      integers.push_back(static_cast<int64_t>(bits << spareBits) >> spareBits);
    else if (bits <= std::numeric_limits<int64_t>::max())
      integers.push_back(static_cast<int64_t>(bits));
    else
      reject("the value " + std::to_string(bits) + " does not fit int64");
  }
  return integers;
}
