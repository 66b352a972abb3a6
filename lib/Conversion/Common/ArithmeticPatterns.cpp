// 16-bit floats are carried as integers, so that moving one never changes its
// bits. The rest of the arithmetic takes MLIR's own patterns.

#include "Patterns.h"

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static bool holdsHalves(Type type) {
  return ir::isHalf(getElementTypeOrSelf(type));
}

/// `element`, or a vector of it if `like` is one.
static Type withElement(Type like, Type element) {
  auto vector = dyn_cast<VectorType>(like);
  return vector ? vector.clone(element) : element;
}

namespace {
template <typename OpT>
struct HalfPattern : ConvertOpToLLVMPattern<OpT> {
  explicit HalfPattern(const LLVMTypeConverter &converter)
      : ConvertOpToLLVMPattern<OpT>(converter, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(OpT op, typename OpT::Adaptor in,
                                Rewriter &b) const override {
    if (llvm::none_of(op->getOperandTypes(), holdsHalves) &&
        !holdsHalves(op.getType()))
      return failure();
    b.replaceOp(op, lower(op, in, b));
    return success();
  }

  static Value lower(arith::ConstantOp op, auto, Rewriter &b) {
    return LLVM::ConstantOp::create(
        b, op.getLoc(), b.getI16Type(),
        cast<FloatAttr>(op.getValue()).getValue().bitcastToAPInt());
  }

  static Value lower(arith::BitcastOp, auto in, Rewriter &) {
    return in.getIn();
  }

  static Value lower(arith::SelectOp op, auto in, Rewriter &b) {
    return LLVM::SelectOp::create(b, op.getLoc(), in.getCondition(),
                                  in.getTrueValue(), in.getFalseValue());
  }

  static Value lower(arith::ExtFOp op, auto in, Rewriter &b) {
    return LLVM::FPExtOp::create(
        b, op.getLoc(), op.getType(),
        LLVM::BitcastOp::create(b, op.getLoc(),
                                withElement(op.getType(), b.getF16Type()),
                                in.getIn()));
  }

  static Value lower(arith::TruncFOp op, auto in, Rewriter &b) {
    return LLVM::BitcastOp::create(
        b, op.getLoc(), withElement(op.getType(), b.getI16Type()),
        LLVM::FPTruncOp::create(b, op.getLoc(),
                                withElement(op.getType(), b.getF16Type()),
                                in.getIn()));
  }
};
} // namespace

void simt::addArithmeticPatterns(const LLVMTypeConverter &converter,
                                 RewritePatternSet &patterns) {
  patterns.add<HalfPattern<arith::ConstantOp>, HalfPattern<arith::BitcastOp>,
               HalfPattern<arith::SelectOp>, HalfPattern<arith::ExtFOp>,
               HalfPattern<arith::TruncFOp>>(converter);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
}
