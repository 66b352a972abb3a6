#include "CompareMask.h"

#include <cmath>
#include <sstream>

using namespace topk;
using namespace topk::reference;

using Survivors = std::span<const std::optional<Bits>>;

static long double findDivisor(ElementType type, Survivors survivors) {
  long double total = 0;
  for (std::optional<Bits> bits : survivors)
    if (long double score = decodeScore(type, bits.value_or(0));
        score > 0 && std::isfinite(score))
      total += score;
  return total > 0 ? total : 1;
}

/// Whether `bits` is within two of its type's steps of `wanted`, allowing for a
/// sum in fixed point over `columns` terms.
static bool isNear(ElementType type, Bits bits, long double wanted,
                   size_t columns) {
  long double actual = decodeScore(type, bits);
  if (std::isnan(actual) || std::isnan(wanted))
    return std::isnan(actual) && std::isnan(wanted);
  // That is an infinity, or the number at which a type without one saturates.
  if (bits == paddingScore(type, /*largest=*/actual < 0))
    return wanted / decodeScore(type, bits - 1) >= 1;
  long double step = std::abs(decodeScore(type, bits ^ 1) - actual);
  long double terms = std::max<size_t>(columns, 2048);
  return std::abs(actual - wanted) <=
         2 * step + std::abs(actual) * terms * terms * 0x1p-62;
}

std::optional<std::string> reference::compareMask(const SelectOptions &options,
                                                  const MatrixRef &masked,
                                                  int32_t row,
                                                  Survivors survivors) {
  ElementType type = options.scoreType;
  bool divides = options.mask == Mask::Renormalize;
  Bits filler = divides ? 0 : paddingScore(type, options.largest);
  long double divisor = divides ? findDivisor(type, survivors) : 1;
  for (int32_t column = 0; column < masked.columns; ++column) {
    Bits actual = loadBits(masked, type, row, column);
    Bits source = survivors[column].value_or(filler);
    long double wanted = decodeScore(type, source) / divisor;
    if (divides && survivors[column]
            ? isNear(type, actual, wanted, survivors.size())
            : actual == source)
      continue;
    std::ostringstream text;
    text << "masked column " << column << " is " << formatScore(type, actual)
         << ", but should be " << wanted;
    return text.str();
  }
  return std::nullopt;
}
