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

/// Whether the line is in an arm of a branch whose condition is made from a
/// comparison with 128.
static bool followsTestOf128(const Line &line, StringRef comparison,
                             bool isElse) {
  auto isTest = [&](const Line *op) {
    return op && op->text.contains(comparison) &&
           op->operands[1] == "%c128_i32";
  };
  for (const Line *arm = line.parent; arm; arm = arm->parent)
    if (const Line &branch = arm->owner();
        branch.op == "scf.if" && bool(arm->continues) == isElse &&
        branch.definitions[0] &&
        any_of(branch.definitions[0]->definitions, isTest))
      return true;
  return false;
}

/// A `kth` compares all pairs of a set that has up to 128 entries, if k is no
/// more. The sampler gives such a k to a `ranking` instead.
static bool needsSmallAndLargeK(const Line &line) {
  return followsTestOf128(line, "cmpi ule", /*isElse=*/false) &&
         followsTestOf128(line, "cmpi sle", /*isElse=*/true);
}

static auto countLines(const Line &op, StringRef word) {
  return count_if(op.extent(),
                  [&](const Line &line) { return line.text.contains(word); });
}

/// The last op before `op` in its own region whose text has one of the words.
static const Line *findEarlier(const Line &op, ArrayRef<StringRef> words) {
  for (const Line *end = &op - 1; end != op.parent; end = &end->owner() - 1)
    for (StringRef word : words)
      if (countLines(end->owner(), word) != 0)
        return &end->owner();
  return nullptr;
}

/// Whether the barrier comes before all accesses of a branch, and that branch
/// after a step. `convert-simt-to-nvvm` synchronises each warp there.
static bool followsRejoin(const Line &op) {
  const Line &branch = op.parent->owner();
  return branch.op == "scf.if" &&
         !findEarlier(op, {"simt.load", "store", "atomic", "simt.clear"}) &&
         (findEarlier(branch, {"simt.step"}) || followsRejoin(branch));
}

/// Whether the barrier lies between the step in which a grid's leader copies a
/// set from the workspace and one that only finds the rank of each slot. Both
/// deal the slots to the threads in turn. The ranks' padding repeats the last
/// slot, but within its warp, which rejoins before the leader's branch.
static bool separatesCopyFromRanks(const Line &barrier) {
  const Line &next = *(&barrier + 1), *leader = &barrier;
  while (!findEarlier(*leader, {"simt.step"}) &&
         is_contained({"scf.if", "simt.leader"}, leader->parent->owner().op))
    leader = &leader->parent->owner();
  const Line *copy = findEarlier(*leader, {"simt.step"});
  return leader->op == "simt.leader" && copy && copy->op == "simt.leader" &&
         countLines(*copy, ", workspace>") != 0 &&
         countLines(next, "topk.rank") != 0 && countLines(next, "store") <= 1 &&
         countLines(next, "atomic") == 0;
}

/// Whether the barrier is the first in a loop's body, and the loop's test is a
/// branch that either has a barrier or gives false.
static bool followsBarrierInTest(const Line &barrier) {
  const Line &body = *barrier.parent, &condition = *(&body - 1);
  if (body.owner().op != "scf.while" || !body.continues ||
      findEarlier(barrier, {"simt.barrier"}))
    return false;
  const Line *test = findEarlier(condition, {"simt.barrier"});
  return test && test->op == "scf.if" &&
         condition.text.contains("(" + test->result.str() + ")") &&
         (&test->end() - 1)->text.starts_with("scf.yield %false");
}

/// Whether the barrier precedes the update of `accept`'s tokens. Only two
/// streams read them, and both deal the columns to the threads in the same way.
static bool precedesUpdateOfTokens(const Subject &subject,
                                   const Line &barrier) {
  return StringRef(subject.specimen.name) == "accept" &&
         countLines(*(&barrier + 1), "simt.global_store") != 0 &&
         countLines(subject.listing().kernel(), "topk.gather %tokens") == 0;
}

/// Whether the barrier lies between the step that tabulates a shard's histogram
/// and the one that stores it. Both deal the bins to the threads in turn.
static bool precedesStoreOfRound(const Line &barrier) {
  const Line &next = *(&barrier + 1), &previous = (&barrier - 1)->owner();
  return countLines(next, ", %round[") != 0 && previous.op == "simt.step" &&
         countLines(previous, "simt.store exclusive") == 1 &&
         countLines(previous, "atomic") == 0;
}

const char *topk::mutation::proveHarmless(const Subject &subject,
                                          size_t index) {
  const Mutant &mutant = subject.mutants()[index];
  if (needsSmallAndLargeK(*mutant.line))
    return "it needs a k of up to 128, which has taken another branch";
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
    if (followsBarrierInTest(*mutant.line))
      return "the loop goes on only if its test has passed a barrier";
    if (precedesStoreOfRound(*mutant.line))
      return "each thread stores only the totals that it has tabulated itself";
    if (separatesCopyFromRanks(*mutant.line))
      return "each warp ranks only the slots that it has just copied";
  }
  if (subject.reaches(index) && isOfBarrier(mutant) &&
      precedesUpdateOfTokens(subject, *mutant.line))
    return "each thread overwrites only what it has read itself";
  if (subject.reaches(index) && isOfBarrier(mutant) &&
      !mayRace(subject.listing(), mutant, Paths::WithRounds))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  return nullptr;
}
