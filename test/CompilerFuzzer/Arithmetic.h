// The meaning of the scalar ops, in plain C++.

#ifndef TOPK_TEST_COMPILERFUZZER_ARITHMETIC_H
#define TOPK_TEST_COMPILERFUZZER_ARITHMETIC_H

#include "Program.h"

#include <span>
#include <utility>

namespace topk::fuzz {

/// A scalar's encoding. The bits above its width are zero.
using Word = unsigned __int128;

Word wrap(Word x, Type type);
__int128 toSigned(Word x, Type type);

double decode(Word x, Type type);
/// Rounds to nearest. A 16-bit float is reached by way of a 32-bit one.
Word encode(double x, Type type);

/// The same number in another type, rounded or truncated if need be.
Word convert(Word x, Type from, Type to);

Word keyOf(Word score, Type type, bool nanIsHigh);

/// A key, and then what breaks its ties.
using Place = std::pair<Word, int32_t>;
Place placeOf(Word key, int32_t index, bool highFirst);

/// One of the binary ops on integers, or Min or Max on floats.
Word combine(Op op, Word x, Word y, Type type);
/// What changes nothing when it is so combined.
Word identityOf(Op op, Type type);

/// Any op from Negate to Rank.
Word compute(const Node &node, std::span<const Word> operands);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_ARITHMETIC_H
