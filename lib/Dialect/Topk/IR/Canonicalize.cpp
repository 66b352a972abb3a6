// Folds chains of maps and filters, and counts that need no sweep.

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace topk::ir;

/// Merges `outer` into the op of the same kind that only it uses. `join` builds
/// what the merged region yields, from what the inner one yields and its entry.
/// The inner region is not copied, since it grows with each link of a chain.
template <typename OpT, typename JoinFn>
static LogicalResult fuseWithSource(OpT outer, PatternRewriter &rewriter,
                                    JoinFn join) {
  auto inner = outer.getSource().template getDefiningOp<OpT>();
  if (!inner || !inner->hasOneUse())
    return failure();
  // The outer region may use values that are defined after the inner op.
  rewriter.moveOpBefore(inner, outer);
  Block *body = inner.getBody();
  Operation *yield = body->getTerminator();
  rewriter.setInsertionPoint(yield);
  Value result =
      join(yield->getOperand(0), body->getArgument(0), body->getArgument(1));
  rewriter.modifyOpInPlace(yield, [&] { yield->setOperand(0, result); });
  rewriter.modifyOpInPlace(inner, [&] {
    inner->setLoc(outer.getLoc());
    inner.getResult().setType(outer.getType());
  });
  rewriter.replaceOp(outer, inner);
  return success();
}

LogicalResult MapOp::canonicalize(MapOp op, PatternRewriter &rewriter) {
  if (op.getBody()->getTerminator()->getOperand(0) ==
      op.getBody()->getArgument(0)) {
    rewriter.replaceOp(op, op.getSource());
    return success();
  }
  return fuseWithSource(op, rewriter, [&](Value y, Value, Value index) {
    return inlineEntryRegion(rewriter, op.getRegion(), y, index)[0];
  });
}

LogicalResult FilterOp::canonicalize(FilterOp op, PatternRewriter &rewriter) {
  return fuseWithSource(op, rewriter, [&](Value a, Value x, Value index) {
    Value b = inlineEntryRegion(rewriter, op.getRegion(), x, index)[0];
    return arith::AndIOp::create(rewriter, op.getLoc(), a, b);
  });
}

LogicalResult CountOp::canonicalize(CountOp op, PatternRewriter &rewriter) {
  if (auto map = op.getSource().getDefiningOp<MapOp>()) {
    rewriter.replaceOpWithNewOp<CountOp>(op, map.getSource());
    return success();
  }
  if (auto range = op.getSource().getDefiningOp<RangeOp>()) {
    Value zero = arith::ConstantIntOp::create(rewriter, op.getLoc(), 0, 32);
    rewriter.replaceOpWithNewOp<arith::MaxSIOp>(op, range.getN(), zero);
    return success();
  }
  if (auto load = op.getSource().getDefiningOp<LoadOp>()) {
    rewriter.replaceOpWithNewOp<arith::SubIOp>(op, load.getEnd(),
                                               load.getBegin());
    return success();
  }
  return failure();
}

OpFoldResult ResidentOp::fold(FoldAdaptor) {
  auto argument = dyn_cast<BlockArgument>(getSource());
  if (!argument)
    return {};
  Region *region = argument.getParentRegion();
  auto branch = cast<IfFitsOp>(region->getParentOp());
  return BoolAttr::get(getContext(), region == &branch.getFitsRegion());
}
