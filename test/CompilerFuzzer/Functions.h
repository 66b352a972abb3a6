// The language's functions of floats, restated for the host. They give the bits
// that a kernel must get, which those of <cmath> need not be.

#ifndef TOPK_TEST_COMPILERFUZZER_FUNCTIONS_H
#define TOPK_TEST_COMPILERFUZZER_FUNCTIONS_H

#include "Program.h"

namespace topk::fuzz {

/// Any op from Floor to CopySign. Only the last two take a `y`.
double computeFunction(Op op, double x, double y = 0);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_FUNCTIONS_H
