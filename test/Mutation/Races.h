// Looks, in a kernel's text, for two accesses that only one barrier orders. It
// shares no code with the pass that placed the barrier.

#ifndef TOPK_TEST_MUTATION_RACES_H
#define TOPK_TEST_MUTATION_RACES_H

#include "Mutant.h"

namespace topk::mutation {

/// Which paths through a kernel to consider. Each is a subset of the last.
enum class Paths {
  All,
  /// Those whose branches do not contradict each other.
  Consistent,
  /// Those on which, too, each loop before the barrier has a round.
  WithRounds,
};

/// Whether a mutant of a barrier or a fence leaves two conflicting accesses
/// unordered, or lets a block use the memory of one that may not be running, or
/// zeros that may not be there yet. It errs toward true.
bool mayRace(const Listing &listing, const Mutant &mutant, Paths paths);

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_RACES_H
