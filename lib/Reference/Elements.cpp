// Loads, decodes and prints elements on the host.

#include "topk/Reference/Elements.h"

#include <algorithm>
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

static int64_t signExtend(ElementType type, Bits bits) {
  int spare = 64 - 8 * byteSize(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

int64_t reference::loadInteger(const MatrixRef &matrix, ElementType type,
                               int64_t row, int64_t column) {
  return signExtend(type, loadBits(matrix, type, row, column));
}

/// Decodes a float of 8 or 16 bits by the rules of IEEE 754.
static double decodeNarrow(Bits bits, int exponentBits, int fractionBits,
                           bool hasInfinity = true) {
  int topExponent = (1 << exponentBits) - 1, unit = 1 << fractionBits;
  int exponent = static_cast<int>(bits >> fractionBits) & topExponent;
  int fraction = static_cast<int>(bits) & (unit - 1);
  double magnitude =
      std::ldexp(exponent == 0 ? fraction : unit + fraction,
                 std::max(exponent, 1) - topExponent / 2 - fractionBits);
  if (exponent == topExponent && (hasInfinity || fraction == unit - 1))
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  return (bits >> (exponentBits + fractionBits)) & 1 ? -magnitude : magnitude;
}

double reference::decodeScore(ElementType type, Bits bits) {
  switch (type) {
  case ElementType::F8E4M3:
    return decodeNarrow(bits, 4, 3, /*hasInfinity=*/false);
  case ElementType::F8E5M2:
    return decodeNarrow(bits, 5, 2);
  case ElementType::F16:
    return decodeNarrow(bits, 5, 10);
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
  if (isUnsigned(type))
    return bits & (~Bits{0} >> (64 - 8 * byteSize(type)));
  return signExtend(type, bits);
}

Bits reference::paddingScore(ElementType type, bool largest) {
  Bits top = Bits{1} << (8 * byteSize(type) - 1);
  if (isUnsigned(type))
    return largest ? 0 : top | (top - 1);
  if (!isFloat(type))
    return largest ? top : top - 1;
  Bits sign = largest ? top : 0;
  switch (type) {
  case ElementType::F8E4M3:
    return sign | 0x7E;
  case ElementType::F8E5M2:
    return sign | 0x7C;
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
  if (isUnsigned(type))
    return std::to_string(static_cast<uint64_t>(exactScore(type, bits)));
  if (!isFloat(type))
    return std::to_string(signExtend(type, bits));
  double value = decodeScore(type, bits);
  std::array<char, 32> text;
  char *end =
      type == ElementType::F64
          ? std::to_chars(text.begin(), text.end(), value).ptr
          : std::to_chars(text.begin(), text.end(), static_cast<float>(value))
                .ptr;
  return {text.begin(), end};
}
