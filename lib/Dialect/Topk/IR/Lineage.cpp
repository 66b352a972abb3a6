#include "topk/Dialect/Topk/IR/Lineage.h"

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;

Value ir::getParentSet(Value set) {
  if (auto derived = set.getDefiningOp<DerivedSetOpInterface>())
    return derived.getSource();
  if (auto fused = set.getDefiningOp<FusedOp>())
    return fused.getBody()->back().getOperand(
        cast<OpResult>(set).getResultNumber());
  if (isa<BlockArgument>(set))
    if (auto branch = dyn_cast<IfFitsOp>(set.getParentBlock()->getParentOp()))
      return branch.getSource();
  return {};
}

SmallVector<Value> ir::getLineage(Value set) {
  SmallVector<Value> lineage;
  for (; set; set = getParentSet(set))
    lineage.push_back(set);
  return lineage;
}

Value ir::getCommonAncestor(ArrayRef<Value> sets) {
  DenseMap<Value, size_t> descendants;
  for (Value set : sets)
    for (Value ancestor : getLineage(set))
      if (++descendants[ancestor] == sets.size())
        return ancestor;
  llvm_unreachable("the sets have one root");
}

bool ir::isView(Value set) {
  return isa_and_present<MapOp, FilterOp, SliceOp>(set.getDefiningOp());
}

Value ir::getBaseSet(Value set) {
  while (isView(set))
    set = getParentSet(set);
  return set;
}

Value ir::getNearestSlice(Value set) {
  while (set && !set.getDefiningOp<SliceOp>())
    set = getParentSet(set);
  return set;
}

bool ir::isCompacted(Value set) {
  if (isa<BlockArgument>(set))
    return isa<IfFitsOp>(set.getParentBlock()->getParentOp());
  return isa<CompactOp, RefillOp, FusedOp>(set.getDefiningOp());
}

bool ir::needsSweep(Operation *op) {
  auto consumer = dyn_cast<ConsumerOpInterface>(op);
  return consumer && !(isa<CountOp>(op) && isCompacted(consumer.getSource()));
}

constexpr StringLiteral kRareAttr = "topk.rare";

void ir::markRare(Operation *compact) {
  compact->setDiscardableAttr(kRareAttr, UnitAttr::get(compact->getContext()));
}

bool ir::isRare(Operation *op) {
  return op && op->getDiscardableAttr(kRareAttr);
}

constexpr StringLiteral kSparseAttr = "topk.sparse";

void ir::markSparse(Operation *consumer) {
  consumer->setDiscardableAttr(kSparseAttr,
                               UnitAttr::get(consumer->getContext()));
}

bool ir::isSparse(Operation *consumer) {
  return consumer->getDiscardableAttr(kSparseAttr) != nullptr;
}

bool ir::isDense(Value set) {
  while (isa_and_present<MapOp, SliceOp>(set.getDefiningOp()))
    set = getParentSet(set);
  return !getParentSet(set);
}

bool ir::foldsInAnyOrder(Operation *segments) {
  auto op = cast<SegmentsOp>(segments);
  Operation *combiner = op.getBody()->back().getOperand(0).getDefiningOp();
  if (!combiner ||
      !llvm::equal(combiner->getOperands(), op.getBody()->getArguments()))
    return false;
  // The identity is folded in once for each share, so a sum's must be 0.
  return isa<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp,
             arith::MinNumFOp, arith::MaxNumFOp>(combiner) ||
         (isa<arith::AddIOp>(combiner) &&
          matchPattern(op.getIdentity(), m_Zero()));
}

bool ir::endsKernel(Operation *op) {
  Operation *next = op->getNextNode(), *parent = op->getParentOp();
  if (next && !isa<scf::YieldOp>(next))
    return false;
  return isa<KernelOp>(parent) ||
         ((isa<scf::IfOp>(parent) || parent->hasTrait<HoldsRowOps>()) &&
          parent->getNumResults() == 0 && endsKernel(parent));
}
