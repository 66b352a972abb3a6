// Draws the options and the inputs of `kth` and `quantile`.

#ifndef TOPK_TEST_FUZZER_STATISTICS_H
#define TOPK_TEST_FUZZER_STATISTICS_H

#include "Parameters.h"

namespace topk::fuzz {

/// `like` is the selection that the kernel resembles.
void drawStatisticsOptions(ProgramName &program, const SelectOptions &like,
                           Dice &dice);

void drawStatistics(test::Call &call, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_STATISTICS_H
