// Why some mutants may survive.

#ifndef TOPK_TEST_MUTATION_EXPLANATIONS_H
#define TOPK_TEST_MUTATION_EXPLANATIONS_H

#include "Subject.h"

namespace topk::mutation {

/// Returns a reason why no input can show the mutant, or null. Each reason is
/// tied to a property of the listing, and not to a position in it.
const char *proveHarmless(const Subject &subject, size_t index);

/// The same, or else a reason that leaves such an input possible.
const char *explain(const Subject &subject, size_t index);

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_EXPLANATIONS_H
