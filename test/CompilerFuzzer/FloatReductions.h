// The meaning of the reductions of floats, in plain C++.

#ifndef TOPK_TEST_COMPILERFUZZER_FLOATREDUCTIONS_H
#define TOPK_TEST_COMPILERFUZZER_FLOATREDUCTIONS_H

#include "Program.h"

namespace topk::fuzz {

/// Any op from Sum to LogSumExp, of scores of the given type. Throws if the
/// result that the language defines is outside the error bound that it states.
/// Only SumExp has a `scale`.
double reduceFloats(Op op, const std::vector<double> &scores, Type type,
                    double scale);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_FLOATREDUCTIONS_H
