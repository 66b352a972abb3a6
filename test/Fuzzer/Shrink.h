// Makes a failing case smaller, in steps that a command line can name.

#ifndef TOPK_TEST_FUZZER_SHRINK_H
#define TOPK_TEST_FUZZER_SHRINK_H

#include "Experiment.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <string_view>

namespace topk::fuzz {

/// Takes each step after which the experiment still `fails`. Returns the steps
/// as one letter each. None of them calls for another kernel.
std::string shrink(Experiment &experiment,
                   llvm::function_ref<bool(const Experiment &)> fails);

/// Repeats what `shrink` did. Throws if a step is unknown or does not apply.
void applySteps(Experiment &experiment, std::string_view steps);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_SHRINK_H
