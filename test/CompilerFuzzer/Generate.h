// Draws programs.

#ifndef TOPK_TEST_COMPILERFUZZER_GENERATE_H
#define TOPK_TEST_COMPILERFUZZER_GENERATE_H

#include "Fuzzer/Dice.h"
#include "Program.h"

namespace topk::fuzz {

/// The weights of a generated histogram cannot overflow on a row this long.
inline constexpr int kMaxColumns = 1 << 13;
/// A word of a mask has the bits of 2^5 columns.
inline constexpr int kWordShift = 5;

/// A valid program, whose result the language defines for every input.
/// Consecutive values of `turn` lead through the selections, the reductions and
/// the functions of floats, so that a short campaign has them all.
Program generateProgram(uint32_t turn, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_GENERATE_H
