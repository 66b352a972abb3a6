// Makes a failing experiment small.

#ifndef TOPK_TEST_COMPILERFUZZER_SHRINK_H
#define TOPK_TEST_COMPILERFUZZER_SHRINK_H

#include "Experiment.h"

namespace topk::fuzz {

/// Simplifies the launches, the program and the schedule, a step at a time, for
/// as long as a step passes `stillFails`. A step keeps the program well typed,
/// but not always valid.
Experiment shrink(Experiment experiment,
                  const std::function<bool(const Experiment &)> &stillFails);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_SHRINK_H
