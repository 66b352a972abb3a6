// Converts between a matrix's elements in memory and in the kernel.

#ifndef TOPK_TEST_COMPILERFUZZER_ELEMENTS_H
#define TOPK_TEST_COMPILERFUZZER_ELEMENTS_H

#include "Arithmetic.h"

namespace topk::fuzz {

/// What a kernel reads from an element with these bits.
Word widen(Word bits, Type matrix);

/// The bits that a kernel leaves in an element when it writes `value`.
Word narrow(Word value, Type matrix);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_ELEMENTS_H
