// Hands a call of `kth` or of `quantile` to its oracle.

#ifndef TOPK_TEST_SUPPORT_STATISTICSCALL_H
#define TOPK_TEST_SUPPORT_STATISTICSCALL_H

#include "Call.h"

namespace topk::test {

/// Makes the input `sorted` from the call's scores.
void sortInput(Call &call);

Answer solveStatistics(const Call &call, int32_t row);

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_STATISTICSCALL_H
