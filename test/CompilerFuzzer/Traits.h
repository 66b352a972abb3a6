// The kinds of program, schedule and input that a campaign must reach.

#ifndef TOPK_TEST_COMPILERFUZZER_TRAITS_H
#define TOPK_TEST_COMPILERFUZZER_TRAITS_H

#include "Evaluate.h"
#include "Experiment.h"

namespace topk::fuzz {

/// What a device must have before an experiment can show a trait. Each
/// includes those before it.
enum class Needs { Nothing, Gpu, Clusters, NewPtx };

struct Trait {
  std::string name;
  bool present;
  Needs needs = Needs::Nothing;
};

/// Lists the same traits, in the same order, for every experiment.
std::vector<Trait> findTraits(const Experiment &experiment,
                              const Executed &executed);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_TRAITS_H
