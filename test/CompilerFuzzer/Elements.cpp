#include "Elements.h"

#include "Support/Rows.h"

#include <cmath>

using namespace topk;
using namespace topk::fuzz;
using reference::decodeScore;

static Type storedIntegers(ElementType type) {
  return {isUnsigned(type) ? Kind::UInt : Kind::Int, 8 * byteSize(type)};
}

Word fuzz::widen(Word bits, Type matrix) {
  if (!matrix.stored)
    return bits;
  if (matrix.isFloat())
    return test::encodeScore(matrix.element(),
                             decodeScore(*matrix.stored, bits));
  return convert(bits, storedIntegers(*matrix.stored), matrix.scalar());
}

/// Climbs the encodings until the next is no nearer; a tie goes to the even
/// one.
static Word roundToFloat8(double value, ElementType type) {
  if (std::isnan(value))
    return 0x7F;
  // An e5m2 rounds to infinity as if that were the next power of 2.
  auto sizeOf = [&](int bits) {
    return std::min(decodeScore(type, bits), 0x1p16);
  };
  auto highest = static_cast<int>(reference::paddingScore(type, false));
  int bits = 0;
  for (; bits < highest; ++bits) {
    double middle = (sizeOf(bits) + sizeOf(bits + 1)) / 2;
    if (std::abs(value) < middle ||
        (std::abs(value) == middle && bits % 2 == 0))
      break;
  }
  return (std::signbit(value) ? 0x80 : 0) | bits;
}

Word fuzz::narrow(Word value, Type matrix) {
  if (!matrix.stored)
    return value;
  if (matrix.isFloat())
    return roundToFloat8(decodeScore(matrix.element(), value), *matrix.stored);
  return wrap(value, storedIntegers(*matrix.stored));
}
