// Compares a kernel's outputs with what the evaluation expects.

#ifndef TOPK_TEST_COMPILERFUZZER_JUDGE_H
#define TOPK_TEST_COMPILERFUZZER_JUDGE_H

#include "Evaluate.h"

#include <optional>
#include <string>

namespace topk::fuzz {

/// Outputs start as bytes of this.
inline constexpr uint64_t kPoison = 0x5A5A'5A5A'5A5A'5A5A;

/// Describes the first wrong element in a row of the outputs. Elements are
/// compared bit for bit, except that all NaNs are alike.
std::optional<std::string> findDifference(const Program &program,
                                          const HostArguments &arguments,
                                          int32_t row,
                                          const Expectation &expected);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_JUDGE_H
