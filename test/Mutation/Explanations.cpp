#include "Explanations.h"

#include "Races.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace topk::mutation;

static bool isOfBarrier(const Mutant &mutant) {
  return is_contained(
      {Kind::BlockBarrier, Kind::ClusterBarrier, Kind::ClusterFence},
      mutant.kind);
}

/// Whether the line is in the `else` of a test that a bin lies in a range,
/// which `topk-expand-prefixes` writes as `bin - first <= last - first`.
static bool followsMisprediction(const Line &line) {
  auto isDifference = [](const Line *op) {
    return op && op->op == "arith.subi";
  };
  for (const Line *arm = line.parent; arm; arm = arm->parent) {
    if (!arm->continues || arm->owner().op != "scf.if")
      continue;
    const Line *test = arm->owner().definitions[0];
    if (test && test->text.contains("arith.cmpi ule") &&
        all_of(test->definitions, isDifference) &&
        test->definitions[0]->operands[1] == test->definitions[1]->operands[1])
      return true;
  }
  return false;
}

const char *topk::mutation::proveHarmless(const Subject &subject,
                                          size_t index) {
  const Mutant &mutant = subject.mutants()[index];
  if (subject.specimen.hasRisingTargets && followsMisprediction(*mutant.line))
    return "it follows a mispredicted target, and this program's targets are "
           "always predicted";
  if (!isOfBarrier(mutant))
    return nullptr;
  if (!mayRace(subject.listing(), mutant, Paths::All))
    return "the accesses that only it orders do not conflict";
  if (!mayRace(subject.listing(), mutant, Paths::Consistent))
    return "it is needed only on paths whose branches contradict each other";
  return nullptr;
}

const char *topk::mutation::explain(const Subject &subject, size_t index) {
  if (const char *proof = proveHarmless(subject, index))
    return proof;
  const Mutant &mutant = subject.mutants()[index];
  if (subject.reaches(index) && isOfBarrier(mutant) &&
      !mayRace(subject.listing(), mutant, Paths::WithRounds))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  return nullptr;
}
