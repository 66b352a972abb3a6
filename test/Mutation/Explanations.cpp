#include "Explanations.h"

#include "Races.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace topk::mutation;

static bool onlyOrdersAccesses(const Mutant &mutant) {
  return is_contained({Kind::BlockBarrier, Kind::ClusterFence}, mutant.kind);
}

const char *topk::mutation::proveHarmless(const Listing &listing,
                                          const Mutant &mutant) {
  if (!onlyOrdersAccesses(mutant))
    return nullptr;
  if (!mayRace(listing, mutant, Paths::All))
    return "the accesses that only it orders do not conflict";
  if (!mayRace(listing, mutant, Paths::Consistent))
    return "it is needed only on paths whose branches contradict each other";
  return nullptr;
}

const char *topk::mutation::explain(const Listing &listing,
                                    const Mutant &mutant, bool reached) {
  if (const char *proof = proveHarmless(listing, mutant))
    return proof;
  if (reached && onlyOrdersAccesses(mutant) &&
      !mayRace(listing, mutant, Paths::WithRounds))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  return nullptr;
}
