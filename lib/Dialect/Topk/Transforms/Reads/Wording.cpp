#include "Wording.h"

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/Utils/SourceLine.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

static StringRef getNoun(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](ReduceOp op) {
        Combiner combiner = op.getCombiner();
        if (combiner == Combiner::Add)
          return "sum";
        return combiner == Combiner::UMin || combiner == Combiner::SMin
                   ? "minimum"
                   : "maximum";
      })
      .Case<CompactOp, RefillOp>([](auto) { return "compaction"; })
      .Case<AppendOp, DraftOp, AppendLowestOp>([](auto) { return "append"; })
      .Case([](EstimateSumOp) { return "sum"; })
      .Case([](TabulateOp) { return "table"; })
      .Case<ArrangeOp, NthOp>([](auto) { return "ranking"; })
      .Case([](LocateOp) { return "search for the first entries"; })
      .Case([](GroupOp) { return "grouping"; })
      .Case([](LoadOp) { return "load into registers"; })
      .Case<scf::IfOp, IfFitsOp>([](auto) { return "branch"; })
      .Case<scf::WhileOp, scf::ForOp>([](auto) { return "loop"; })
      .Default([](Operation *op) { return op->getName().stripDialect(); });
}

SmallVector<Operation *> ir::getReaders(Operation *read) {
  auto fused = dyn_cast<FusedOp>(read);
  if (!fused || fused.getConsumers().empty())
    return {read};
  return llvm::to_vector_of<Operation *>(fused.getConsumers());
}

std::string ir::spellOp(Operation *op, LocationAttr here) {
  op = getReaders(op).front();
  std::string name = "the " + getNoun(op).str(), line = spellLine(op->getLoc());
  return here && spellLine(here) == line ? name : name + " at " + line;
}

std::string ir::spellList(ArrayRef<std::string> phrases) {
  SetVector<StringRef> distinct(phrases.begin(), phrases.end());
  std::string last = distinct.pop_back_val().str();
  return distinct.empty() ? last : llvm::join(distinct, ", ") + " and " + last;
}

std::string ir::spellMatrix(KernelOp kernel, Value matrix) {
  auto argument = dyn_cast<BlockArgument>(matrix);
  if (!argument || argument.getOwner() != kernel.getBody())
    return "a matrix";
  unsigned number = argument.getArgNumber();
  if (!kernel.getParameters())
    return "argument " + std::to_string(number);
  auto parameter = cast<ParameterAttr>(kernel.getParametersAttr()[number]);
  return '"' + parameter.getName().str() + '"';
}

/// Why two sweeps of one block and one base set were not fused.
static std::string explainSplit(FusedOp earlier, FusedOp later) {
  for (Operation *a : earlier.getConsumers())
    for (Operation *b : later.getConsumers())
      if (Value output = FusedOp::getOutput(a);
          output && output == FusedOp::getOutput(b))
        return "writes the same output as " + spellOp(a);

  if (getNearestSlice(earlier.getSource()) !=
      getNearestSlice(later.getSource()))
    return "reads other columns than " + spellOp(earlier);

  for (Operation *op = earlier->getNextNode(); op != later;
       op = op->getNextNode()) {
    for (OpResult result : earlier.getResults())
      for (Operation *user : result.getUsers())
        if (op->isAncestor(user))
          return "comes after " + spellLine(user->getLoc()) +
                 ", which uses the result of " +
                 spellOp(earlier.getBody()
                             ->back()
                             .getOperand(result.getResultNumber())
                             .getDefiningOp());
    if (isa<FusedOp>(op) || !isMemoryEffectFree(op))
      return "comes after " + spellOp(op) + ", which ends a sweep";
  }
  return "does not fit in the previous sweep, which has the most consumers "
         "that one may";
}

std::string ir::explainSeparation(Operation *earlier, Operation *later) {
  if (isa<LocateOp>(earlier) || isa<LocateOp>(later))
    return "cannot share a sweep with a search, which reads the row in order";
  if (earlier == later)
    return "places the entries that the read before it has counted";
  if (isa<GroupOp>(earlier) || isa<GroupOp>(later))
    return "cannot share a sweep with a grouping, which reads the row in order";
  if (isa<LoadOp>(earlier) && !isa<LoadOp>(later))
    return "cannot use the registers, which serve only sweeps of a whole "
           "window outside loops";
  auto a = dyn_cast<FusedOp>(earlier), b = dyn_cast<FusedOp>(later);
  if (!a || !b || getBaseSet(a.getSource()) != getBaseSet(b.getSource()))
    return "reads other windows or segments than " + spellOp(earlier);
  if (a->getBlock() != b->getBlock())
    return "is not in the same branch or loop as " + spellOp(a);
  return explainSplit(a, b);
}
