// Samples from a sharded vocabulary, as docs/sampling.md tells a caller to.
//
// A sharded call is one of `sample_shard` without a `stage`. It has whole rows
// and their seams, the options of `sample`, and those of all its stages. With
// `offered`, the shards offer their best tokens rather than their first.

#ifndef TOPK_TEST_SUPPORT_SHARDEDCALL_H
#define TOPK_TEST_SUPPORT_SHARDEDCALL_H

#include "Trial.h"

namespace topk::test {

/// `draw` is the launch of `sample` on the shards' candidates.
inline constexpr std::array kStages = {"peaks",      "total",       "narrow",
                                       "offer_best", "offer_first", "draw",
                                       "weigh",      "report"};
/// The most that a sharded call may have.
inline constexpr int32_t kMostShards = 4, kMostSamples = 12;
/// No stage's output has more columns.
inline constexpr int32_t kWidestOfStages = 1024;

/// The kernels that a sharded call takes, in order.
std::vector<ProgramName> listStages(const ProgramName &name);
/// Which of `kStages` such a kernel is.
std::string stageOf(const ProgramName &kernel);

/// Is shown a launch, and what it wrote to each row.
using LaunchObserver =
    std::function<void(const Call &, const std::vector<Answer> &)>;

/// Runs the stages on each shard in turn, and combines their outputs. Describes
/// a stray write, or how the result differs from the oracle's for whole rows.
std::optional<std::string> runSharded(Device &device,
                                      const std::shared_ptr<Executor> &executor,
                                      const Call &whole,
                                      std::optional<int32_t> capacity,
                                      const LaunchObserver &observe = {});

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_SHARDEDCALL_H
