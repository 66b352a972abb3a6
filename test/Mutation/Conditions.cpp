// A semantic tableau: each condition is replaced by one of the ways in which
// its op could give that value, until all are free or two clash.

#include "Conditions.h"

#include "llvm/ADT/STLExtras.h"

#include <map>

using namespace llvm;
using namespace topk::mutation;

Condition topk::mutation::conditionOf(const Line &opener) {
  return {&opener.owner(), 0, opener.continues == nullptr};
}

/// The ways in which result `number` of `op` can come to have a value.
static std::vector<Conditions> findWays(const Line &op, unsigned number,
                                        bool holds) {
  auto operand = [&](unsigned i, bool value) {
    return Condition{&op, i, value};
  };
  if (op.op == "arith.constant" && op.text.ends_with("true") != holds)
    return {};
  if (op.op == "arith.xori")
    return {{operand(0, true), operand(1, !holds)},
            {operand(0, false), operand(1, holds)}};
  if (op.op == (holds ? "arith.andi" : "arith.ori"))
    return {{operand(0, holds), operand(1, holds)}};
  if (op.op == (holds ? "arith.ori" : "arith.andi"))
    return {{operand(0, holds)}, {operand(1, holds)}};
  if (op.op == "arith.select")
    return {{operand(0, true), operand(1, holds)},
            {operand(0, false), operand(2, holds)}};
  if (op.op == "scf.if") {
    // An arm's yield is the line before its closing brace.
    const Line *thenYield = op.closer - 1, *elseYield = &op.end() - 1;
    return {{operand(0, true), {thenYield, number, holds}},
            {operand(0, false), {elseYield, number, holds}}};
  }
  return {Conditions()};
}

/// The value that each result of an op is taken to have.
using Assignment = std::map<std::pair<const Line *, StringRef>, bool>;

static bool solve(Conditions open, Assignment assigned) {
  if (open.empty())
    return true;
  auto [user, operand, holds] = open.back();
  open.pop_back();
  const Line *op = user->definitions[operand];
  if (!op)
    return solve(open, assigned);
  StringRef name = user->operands[operand];
  if (auto [earlier, isNew] = assigned.try_emplace({op, name}, holds); !isNew)
    return earlier->second == holds && solve(open, assigned);
  unsigned number = 0;
  name.split('#').second.getAsInteger(10, number);
  return any_of(findWays(*op, number, holds), [&](const Conditions &way) {
    Conditions next = open;
    append_range(next, way);
    return solve(next, assigned);
  });
}

bool topk::mutation::canAllHold(const Conditions &conditions) {
  return solve(conditions, {});
}
