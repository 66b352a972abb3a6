// What the tests of sampling share. Every launch is held to the oracle, and the
// tests add expectations that do not come from it.
//
// A sampler takes seconds to compile, so the tests keep to a few sets of
// options, and give every parameter a value for each row.

#ifndef TOPK_TEST_DEVICE_SAMPLING_SAMPLINGTEST_H
#define TOPK_TEST_DEVICE_SAMPLING_SAMPLINGTEST_H

#include "../DeviceTest.h"

#include <set>

namespace topk::test {

using Numbers = std::vector<double>;
using Tokens = std::set<int64_t>;

struct Filters {
  double temperature = 1;
  int64_t topK = 0;
  double topP = 1, minP = 0;
};

/// It draws a token without finding where the filters cut.
inline constexpr const char *kPlainSampler =
    "temperature=f32, top_k=i64, top_p=f32, min_p=f32";
/// It finds the kept set, and tells all about it.
inline constexpr const char *kTellingSampler =
    "temperature=f32, top_k=i64, top_p=f32, min_p=f32, kept=yes, many=yes, "
    "logprobs=processed, top_logprobs=8";
inline constexpr const char *kRawSampler =
    "temperature=f32, top_k=i64, top_p=f32, min_p=f32, logprobs=raw, "
    "top_logprobs=8";

/// A block with buffers as large as the planner's, on which the reads depend.
inline constexpr Plan kVocabularyPlan{
    {.threads = 256, .loads = 1, .capacity = 8192, .sortCapacity = 1024}};

/// A call under `kWarpPlan`, with a trace. It has those of the filters that the
/// options name, and room for the whole kept set.
Call sampleCall(const std::string &options, std::vector<Row> rows,
                const std::vector<Filters> &filters = {{}},
                const Indices &seeds = {0}, const Indices &offsets = {0});

Call::Input integerRows(const std::vector<Indices> &rows);
Row logitsOf(const Numbers &probabilities);

Tokens readKept(const Trial &trial, int32_t row);
/// A column of `tokens`.
Indices readTokens(const Trial &trial, int32_t column = 0);

/// Each token's probability under the default convention, in doubles and with
/// the library's exponential.
Numbers trueShares(const Row &logits, const Filters &filters = {});

/// Pearson's chi-square test, which a true sampler fails once in 10,000 times.
testing::AssertionResult fitShares(const Indices &tokens,
                                   const Numbers &shares);

} // namespace topk::test

#endif // TOPK_TEST_DEVICE_SAMPLING_SAMPLINGTEST_H
