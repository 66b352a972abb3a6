// Folds chains of maps and filters, and counts that need no sweep.

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace topk::ir;

/// Replaces `outer`, and the op of the same kind that only it uses, with one
/// op. `join` builds what the new region yields from the inner op and an entry.
template <typename OpT, typename JoinFn>
static LogicalResult fuseWithSource(OpT outer, PatternRewriter &rewriter,
                                    JoinFn join) {
  auto inner = outer.getSource().template getDefiningOp<OpT>();
  if (!inner || !inner->hasOneUse())
    return failure();
  auto fused =
      OpT::create(rewriter, outer.getLoc(), outer.getType(), inner.getSource());
  Block *body = createEntryBlock(rewriter, fused.getRegion(),
                                 inner.getSource().getType().getScoreType());
  Value result = join(inner, body->getArgument(0), body->getArgument(1));
  YieldOp::create(rewriter, outer.getLoc(), result);
  rewriter.replaceOp(outer, fused);
  return success();
}

LogicalResult MapOp::canonicalize(MapOp op, PatternRewriter &rewriter) {
  if (op.getBody()->getTerminator()->getOperand(0) ==
      op.getBody()->getArgument(0)) {
    rewriter.replaceOp(op, op.getSource());
    return success();
  }
  return fuseWithSource(op, rewriter, [&](MapOp inner, Value x, Value index) {
    Value y = inlineEntryRegion(rewriter, inner.getRegion(), x, index)[0];
    return inlineEntryRegion(rewriter, op.getRegion(), y, index)[0];
  });
}

LogicalResult FilterOp::canonicalize(FilterOp op, PatternRewriter &rewriter) {
  return fuseWithSource(
      op, rewriter, [&](FilterOp inner, Value x, Value index) {
        Value a = inlineEntryRegion(rewriter, inner.getRegion(), x, index)[0];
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
