// Compiles, launches and judges an experiment.

#ifndef TOPK_TEST_COMPILERFUZZER_CONDUCT_H
#define TOPK_TEST_COMPILERFUZZER_CONDUCT_H

#include "Coverage.h"
#include "Experiment.h"

#include <optional>

namespace topk::fuzz {

/// Describes the first failure. The text before its first colon names the kind.
std::optional<std::string> conduct(Experiment experiment, Device &device,
                                   bool plantFault, Coverage &coverage);

/// The PTX for a typical GPU of the architecture.
std::string compileToPtx(Experiment experiment, int sm);

/// Adds to the coverage what `conduct` would, and compiles nothing.
void rehearse(Experiment experiment, Device &device, Coverage &coverage);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_CONDUCT_H
