// Why some mutants may survive.

#ifndef TOPK_TEST_MUTATION_EXPLANATIONS_H
#define TOPK_TEST_MUTATION_EXPLANATIONS_H

#include "Mutant.h"

namespace topk::mutation {

/// Returns the reason for which a mutant is allowed to survive, or null. Each
/// reason is tied to a property of the listing, and not to a position in it.
const char *explain(const Listing &listing, const Mutant &mutant, bool reached);

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_EXPLANATIONS_H
