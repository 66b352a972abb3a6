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

/// The value of an i32 constant that is not negative.
static std::optional<int64_t> getConstant(const Line *op) {
  int64_t value = 0;
  if (op && op->op == "arith.constant" && op->text.ends_with(": i32") &&
      !op->text.split("constant ")
           .second.split(' ')
           .first.getAsInteger(10, value) &&
      value >= 0)
    return value;
  return std::nullopt;
}

static bool isComparison(const Line *op, StringRef predicate) {
  return op && op->text.contains("cmpi " + predicate.str());
}

/// Looks through maxima with 0, which leave a positive number as it is.
static const Line *stripMaxima(const Line *op) {
  while (op && op->op == "arith.maxsi" && getConstant(op->definitions[1]) == 0)
    op = op->definitions[0];
  return op;
}

using Tests = SmallVector<const Line *>;

/// Adds the tests that all hold if `condition` does.
static void addConjuncts(const Line *condition, Tests &tests) {
  if (condition && condition->op == "arith.andi")
    for (const Line *operand : condition->definitions)
      addConjuncts(operand, tests);
  else if (condition)
    tests.push_back(condition);
}

/// The most that `op` can be as an unsigned number, where the tests hold.
static int64_t findMost(const Line *op, ArrayRef<const Line *> tests) {
  if (!op)
    return UINT32_MAX;
  int64_t most = getConstant(op->op == "arith.minui" ? op->definitions[1] : op)
                     .value_or(UINT32_MAX);
  for (const Line *test : tests)
    if ((isComparison(test, "ule") || isComparison(test, "ult")) &&
        stripMaxima(test->definitions[0]) == op) {
      Tests others(tests);
      erase(others, test);
      most = std::min(most, findMost(test->definitions[1], others));
    }
  return most;
}

/// A `kth` has short cuts for a small k, which the sampler may have given to
/// another branch: a k of up to 128 goes to a `ranking`, and one above 1024 to
/// a `kth` of its own.
static bool needsSmallAndLargeK(const Line &line) {
  Tests tests, exceeded;
  for (const Line *arm = line.parent; arm; arm = arm->parent) {
    const Line &branch = arm->owner();
    if (branch.op != "scf.if" || !branch.definitions[0])
      continue;
    const Line &condition = *branch.definitions[0];
    if (!arm->continues)
      addConjuncts(&condition, tests);
    else if (condition.op == "arith.select" &&
             isComparison(condition.definitions[1], "sle"))
      // A greedy row also fails this test, but never comes to a `kth`.
      exceeded.push_back(condition.definitions[1]);
  }
  copy_if(tests, std::back_inserter(exceeded),
          [](const Line *test) { return isComparison(test, "sgt"); });
  return any_of(exceeded, [&](const Line *test) {
    std::optional<int64_t> limit = getConstant(test->definitions[1]);
    return limit && findMost(test->definitions[0], tests) <= *limit;
  });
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

/// Whether the barrier lies between a sweep in which a CPU's threads collect
/// entries and the step that writes out those that are left. Both take their
/// slots from one counter in the workspace.
static bool precedesLastFlush(const Line &barrier) {
  auto findCounter = [](const Line &step) -> const Line * {
    for (const Line &line : step.extent())
      if (line.op == "simt.atomic_add" && line.text.contains(", workspace>"))
        return line.definitions[1];
    return nullptr;
  };
  const Line &next = *(&barrier + 1), &previous = (&barrier - 1)->owner();
  return next.op == "simt.step" && previous.op == "simt.step" &&
         countLines(next, "atomic") == 1 && findCounter(next) &&
         findCounter(next) == findCounter(previous);
}

const char *topk::mutation::proveHarmless(const Subject &subject,
                                          size_t index) {
  const Mutant &mutant = subject.mutants()[index];
  if (needsSmallAndLargeK(*mutant.line))
    return "it needs a small k, which has taken another branch";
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
      subject.specimen.schedule.cpu && precedesLastFlush(*mutant.line))
    return "both steps write only slots that they have reserved";
  if (subject.reaches(index) && isOfBarrier(mutant) &&
      precedesUpdateOfTokens(subject, *mutant.line))
    return "each thread overwrites only what it has read itself";
  if (subject.reaches(index) && isOfBarrier(mutant) &&
      !mayRace(subject.listing(), mutant, Paths::WithRounds))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  return nullptr;
}
