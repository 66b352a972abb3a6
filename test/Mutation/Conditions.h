// Decides whether some branches of a kernel can be taken together.

#ifndef TOPK_TEST_MUTATION_CONDITIONS_H
#define TOPK_TEST_MUTATION_CONDITIONS_H

#include "Listing.h"

namespace topk::mutation {

/// Says that an operand of a line, an i1, has this value.
struct Condition {
  const Line *user;
  unsigned operand;
  bool holds;
};
using Conditions = std::vector<Condition>;

/// The condition under which the arm that `opener` opens is taken.
Condition conditionOf(const Line &opener);

/// Returns false only if they contradict each other. It follows logical ops and
/// the results of branches, and takes any other i1 to be free.
bool canAllHold(const Conditions &conditions);

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_CONDITIONS_H
