#include "topk/Dialect/Topk/Utils/Guards.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::ir;

Expr ir::guardedDivide(Expr a, Expr b, bool isSigned) {
  if (!isSigned)
    return select(b != 0, a / max(b, 1), 0);
  // Dividing the lowest integer by -1 would overflow.
  Expr plain = (b != 0) & (b != -1);
  Expr quotient =
      a.getEmitter().emit<arith::DivSIOp>(Value(a), Value(select(plain, b, 1)));
  return select(plain, quotient, a * b);
}

/// Whether a shift is masked already, so that it needs no guard.
static bool isBelowWidth(Expr shift) {
  auto masked = Value(shift).getDefiningOp<arith::AndIOp>();
  APInt mask;
  return masked && matchPattern(masked.getRhs(), m_ConstantInt(&mask)) &&
         mask.ult(shift.getWidth());
}

Expr ir::guardedShiftLeft(Expr a, Expr b) {
  if (isBelowWidth(b))
    return a << b;
  int64_t lastBit = a.getWidth() - 1;
  return select(b <= lastBit, a << (b & lastBit), 0);
}

Expr ir::guardedShiftRight(Expr a, Expr b, bool isSigned) {
  int64_t lastBit = a.getWidth() - 1;
  if (isSigned)
    return a.getEmitter().emit<arith::ShRSIOp>(
        Value(a), Value(isBelowWidth(b) ? b : min(b, lastBit)));
  if (isBelowWidth(b))
    return a >> b;
  return select(b <= lastBit, a >> (b & lastBit), 0);
}

/// Whether `value` is clamped to [-bound, bound) as the language's `toInt` does
/// it. LLVM would not remove a second guard, and hot loops convert many floats.
static bool isClamped(Value value, double bound) {
  auto isWithin = [&](Value constant) {
    APFloat known(0.0);
    return matchPattern(constant, m_ConstantFloat(&known)) &&
           -bound <= known.convertToDouble() && known.convertToDouble() < bound;
  };
  auto upper = value.getDefiningOp<arith::MinNumFOp>();
  auto lower =
      upper ? upper.getLhs().getDefiningOp<arith::SelectOp>() : nullptr;
  auto test =
      lower ? lower.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  return test && test.getPredicate() == arith::CmpFPredicate::OGE &&
         test.getLhs() == lower.getTrueValue() && isWithin(test.getRhs()) &&
         isWithin(lower.getFalseValue()) && isWithin(upper.getRhs());
}

static void guardConversion(arith::FPToSIOp op) {
  int width = static_cast<int>(op.getType().getIntOrFloatBitWidth());
  double bound = std::ldexp(1.0, width - 1);
  Value x = op.getIn();
  if (isClamped(x, bound))
    return;
  Emitter e(op);
  auto compare = [&](arith::CmpFPredicate predicate, double constant) {
    return e.emit<arith::CmpFOp>(
        predicate, x,
        e.emit<arith::ConstantOp>(e.getFloatAttr(x.getType(), constant)));
  };
  Expr fits = compare(arith::CmpFPredicate::OGE, -bound) &
              compare(arith::CmpFPredicate::OLT, bound);
  op.getInMutable().assign(select(fits, e(x), 0));
}

void ir::guardArithmetic(Operation *root) {
  root->walk([](Operation *op) {
    auto replace = [op](auto guarded, auto... isSigned) {
      Emitter e(op);
      op->getResult(0).replaceAllUsesWith(
          guarded(e(op->getOperand(0)), e(op->getOperand(1)), isSigned...));
      op->erase();
    };
    TypeSwitch<Operation *>(op)
        .Case([&](arith::DivSIOp) { replace(guardedDivide, true); })
        .Case([&](arith::DivUIOp) { replace(guardedDivide, false); })
        .Case([&](arith::ShLIOp) { replace(guardedShiftLeft); })
        .Case([&](arith::ShRSIOp) { replace(guardedShiftRight, true); })
        .Case([&](arith::ShRUIOp) { replace(guardedShiftRight, false); })
        .Case(guardConversion);
  });
}
