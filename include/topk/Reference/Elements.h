// Reads the elements of matrices in host memory.

#ifndef TOPK_REFERENCE_ELEMENTS_H
#define TOPK_REFERENCE_ELEMENTS_H

#include "topk/Support/ElementType.h"
#include "topk/Support/KernelABI.h"

#include <cstdint>
#include <span>
#include <string>

namespace topk::reference {

/// A score's encoding, in the low bits. Unlike a double, it keeps the payload
/// of a NaN.
using Bits = uint64_t;

/// Views encodings as a matrix, every row of which holds them.
MatrixRef viewWords(std::span<const Bits> words, ElementType type);

Bits loadBits(const MatrixRef &matrix, ElementType type, int64_t row,
              int64_t column);
int64_t loadInteger(const MatrixRef &matrix, ElementType type, int64_t row,
                    int64_t column);

/// Exact, since a double holds every value of the narrower types.
double decodeScore(ElementType type, Bits bits);
/// The same, but for integers too.
long double exactScore(ElementType type, Bits bits);

/// The score beside a padding index: the type's lowest, such as -inf, or its
/// highest when selecting the smallest.
Bits paddingScore(ElementType type, bool largest);

/// Decimal text that tells the score from its neighbours.
std::string formatScore(ElementType type, Bits bits);

} // namespace topk::reference

#endif // TOPK_REFERENCE_ELEMENTS_H
