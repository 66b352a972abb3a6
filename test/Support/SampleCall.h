// What is particular to a call of `sample` or `accept`.

#ifndef TOPK_TEST_SUPPORT_SAMPLECALL_H
#define TOPK_TEST_SUPPORT_SAMPLECALL_H

#include "Call.h"

namespace topk::test {

/// The batch: whole sequences, enough for the logits and for every input that
/// has a row for each sequence.
int32_t countSampledRows(const Call &call);
int32_t countSamplingInput(const Call &call, const std::string &input);

Answer solveSampling(const Call &call, int32_t row);
Answer solveAccept(const Call &call, int32_t row);

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_SAMPLECALL_H
