#include "Variables.h"

#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// LLVM promotes this many quickly enough.
constexpr size_t kFewVariables = 64;

/// The last op in the variable's own block that uses it or holds a use.
static Operation *findEndOfLife(VariableOp variable) {
  Operation *last = variable;
  for (Operation *user : variable->getUsers())
    if (Operation *op = variable->getBlock()->findAncestorOpInBlock(*user);
        last->isBeforeInBlock(op))
      last = op;
  return last;
}

void simt::mergeVariables(ir::KernelOp kernel) {
  DenseMap<Operation *, Operation *> ends;
  kernel.walk([&](VariableOp op) { ends[op] = findEndOfLife(op); });
  if (ends.size() <= kFewVariables)
    return;

  DenseMap<Type, SmallVector<Value>> unused;
  DenseMap<Operation *, SmallVector<Value>> unusedAfter;
  auto take = [&](VariableOp op) {
    if (SmallVector<Value> &spare = unused[op.getType()]; !spare.empty())
      return spare.pop_back_val();
    Emitter e(op.getLoc(), &kernel.getBody()->front());
    Type type = op.getInitial().getType(), element = getElementTypeOrSelf(type);
    Expr zero = e.constant(element, 0);
    return Variable(type == element
                        ? zero
                        : e(vector::BroadcastOp::create(e, type, zero)))
        .getValue();
  };
  SmallVector<std::pair<VariableOp, Value>> merges;
  kernel.walk([&](Operation *op) {
    if (auto variable = dyn_cast<VariableOp>(op))
      unusedAfter[ends[op]].push_back(
          merges.emplace_back(variable, take(variable)).second);
    for (Value merged : unusedAfter.lookup(op))
      unused[merged.getType()].push_back(merged);
  });

  for (auto [variable, merged] : merges) {
    Emitter e(variable);
    Variable(e, merged).set(e(variable.getInitial()));
    variable.replaceAllUsesWith(merged);
    variable.erase();
  }
}
