// Loads, decodes and prints elements on the host.

#include "topk/Reference/Elements.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>

using namespace topk;
using reference::Bits;

static_assert(std::endian::native == std::endian::little);
static_assert(std::numeric_limits<long double>::digits >= 64);

MatrixRef reference::viewWords(std::span<const Bits> words, ElementType type) {
  return {const_cast<Bits *>(words.data()), 0,
          static_cast<int64_t>(sizeof(Bits)) / byteSize(type), 1,
          static_cast<int32_t>(words.size())};
}

Bits reference::loadBits(const MatrixRef &matrix, ElementType type, int64_t row,
                         int64_t column) {
  int64_t element = row * matrix.rowStride + column * matrix.columnStride;
  Bits bits = 0;
  std::memcpy(&bits,
              static_cast<const std::byte *>(matrix.data) +
                  element * byteSize(type),
              byteSize(type));
  return bits;
}

int64_t reference::loadInteger(const MatrixRef &matrix, ElementType type,
                               int64_t row, int64_t column) {
  Bits bits = loadBits(matrix, type, row, column);
  return type == ElementType::I32 ? static_cast<int32_t>(bits)
                                  : static_cast<int64_t>(bits);
}

static double decodeHalf(Bits bits) {
  auto exponent = static_cast<int>((bits >> 10) & 0x1F);
  auto fraction = static_cast<double>(bits & 0x3FF);
  double magnitude = 0;
  if (exponent == 0x1F)
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  else if (exponent == 0)
    magnitude = std::ldexp(fraction, -24);
  else
    magnitude = std::ldexp(1024 + fraction, exponent - 25);
  return bits & 0x8000 ? -magnitude : magnitude;
}

double reference::decodeScore(ElementType type, Bits bits) {
  switch (type) {
  case ElementType::F16:
    return decodeHalf(bits);
  case ElementType::BF16:
    return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
  case ElementType::F32:
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  default:
    return std::bit_cast<double>(bits);
  }
}

long double reference::exactScore(ElementType type, Bits bits) {
  if (isFloat(type))
    return decodeScore(type, bits);
  return type == ElementType::I32 ? static_cast<int32_t>(bits)
                                  : static_cast<int64_t>(bits);
}

Bits reference::paddingScore(ElementType type, bool largest) {
  Bits top = Bits{1} << (8 * byteSize(type) - 1);
  if (!isFloat(type))
    return largest ? top : top - 1;
  Bits sign = largest ? top : 0;
  switch (type) {
  case ElementType::F16:
    return sign | 0x7C00;
  case ElementType::BF16:
    return sign | 0x7F80;
  case ElementType::F32:
    return sign | 0x7F80'0000;
  default:
    return sign | 0x7FF0'0000'0000'0000;
  }
}

std::string reference::formatScore(ElementType type, Bits bits) {
  if (!isFloat(type))
    return std::to_string(static_cast<int64_t>(exactScore(type, bits)));
  double value = decodeScore(type, bits);
  std::array<char, 32> text;
  char *end =
      type == ElementType::F64
          ? std::to_chars(text.begin(), text.end(), value).ptr
          : std::to_chars(text.begin(), text.end(), static_cast<float>(value))
                .ptr;
  return {text.begin(), end};
}
