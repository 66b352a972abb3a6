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

/// Whether the barrier comes before all steps of a branch, and that branch
/// right after a step. `convert-simt-to-nvvm` synchronises each warp there.
static bool followsRejoin(const Line &barrier) {
  const Line &arm = *barrier.parent, &branch = arm.owner();
  auto isStep = [](const Line &line) { return line.owner().op == "simt.step"; };
  return branch.op == "scf.if" && isStep(*(&branch - 1)) &&
         std::none_of(&arm, &barrier, isStep);
}

/// Whether the barrier lies between the step in which a grid's leader copies a
/// set from the workspace and one that only stores the rank of each slot. Both
/// deal the slots to the threads in turn. The ranks' padding repeats the last
/// slot, but within its warp, which rejoins before the leader's branch.
static bool separatesCopyFromRanks(const Line &barrier) {
  const Line &next = *(&barrier + 1), *leader = barrier.parent;
  if (leader->op == "scf.if")
    leader = leader->parent;
  if (leader->op != "simt.leader")
    return false;
  const Line &copy = (leader - 1)->owner();
  auto count = [](const Line &op, StringRef word) {
    return count_if(op.extent(),
                    [&](const Line &line) { return line.text.contains(word); });
  };
  return copy.op == "simt.leader" && count(copy, ", workspace>") != 0 &&
         std::none_of(
             leader, &barrier,
             [](const Line &line) { return line.op == "simt.step"; }) &&
         count(next, "topk.rank") == 1 && count(next, "store") == 1 &&
         count(next, "atomic") == 0;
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
  if (subject.reaches(index) && mutant.kind == Kind::BlockBarrier) {
    if (subject.specimen.schedule.threads <= 32 && followsRejoin(*mutant.line))
      return "the lanes have just rejoined, and they are the whole team";
    if (separatesCopyFromRanks(*mutant.line))
      return "each warp ranks only the slots that it has just copied";
  }
  if (subject.reaches(index) && isOfBarrier(mutant) &&
      !mayRace(subject.listing(), mutant, Paths::WithRounds))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  return nullptr;
}
