#include "Expansions.h"

#include "../Common/Structure.h"
#include "topk/Dialect/Simt/Utils/Scalars.h"
#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// One step of Newton's rounds the hardware's estimate correctly. The assembler
/// takes the same step for `rcp.rn` on every target, after a test of the range.
static Expr expand(Emitter &e, ir::ReciprocalOp op) {
  Expr x = e(op.getX());
  Expr estimate = e.emit<NVVM::RcpApproxFtzF32Op>(op.getType(), Value(x));
  return fma(estimate, fma(-x, estimate, 1), estimate);
}

static Expr expand(Emitter &e, ir::EstimateExp2Op op) {
  return e(LLVM::CallIntrinsicOp::create(
               e, op.getType(), e.getStringAttr("llvm.nvvm.ex2.approx.ftz"),
               ValueRange{op.getX()})
               .getResult(0));
}

/// The assembler takes `max(min(x, 1), 0)` for a saturation, which sends NaN to
/// 0 rather than to 1. This gives NaN its own case.
static void guardClamp(arith::MaxNumFOp op) {
  // Canonicalisation has put constants on the right.
  auto inner = op.getLhs().getDefiningOp<arith::MinNumFOp>();
  if (!inner || !matchPattern(inner.getRhs(), m_OneFloat()) ||
      !matchPattern(op.getRhs(), m_AnyZeroFloat()))
    return;
  Emitter e(op);
  Expr clamped = e(e.clone(*op)->getResult(0));
  op.replaceAllUsesWith(
      Value(select(isNan(e(inner.getLhs())), e(inner.getRhs()), clamped)));
  op.erase();
}

/// Turns `max(max(x, c), y)` for a constant c into `max(x, max(y, c))`, if y is
/// from further out. In a loop, the inner one is then computed only once.
static void hoistFloor(arith::MaxNumFOp op) {
  auto inner = op.getLhs().getDefiningOp<arith::MaxNumFOp>();
  if (!inner || !matchPattern(inner.getRhs(), m_Constant()) ||
      !op.getRhs().getParentRegion()->isProperAncestor(op->getParentRegion()))
    return;
  Emitter e(op);
  op->setOperands(
      {inner.getLhs(), e.emit<arith::MaxNumFOp>(op.getRhs(), inner.getRhs())});
}

/// `x` if the op is `x <predicate> bound ? bound : x` for a constant bound.
static Value matchBound(Value value, arith::CmpFPredicate predicate,
                        APFloat &bound) {
  auto op = value.getDefiningOp<arith::SelectOp>();
  auto test = op ? op.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  bool matches = test && test.getPredicate() == predicate &&
                 test.getLhs() == op.getFalseValue() &&
                 test.getRhs() == op.getTrueValue() &&
                 matchPattern(op.getTrueValue(), m_ConstantFloat(&bound));
  return matches ? op.getFalseValue() : Value();
}

/// On sm_89 and later, one instruction clamps a float to [-c, c] and keeps a
/// NaN, though not its payload. Only `math.fma` may therefore take the result.
static void fuseSymmetricClamp(arith::SelectOp op) {
  APFloat high(0.0F), low(0.0F);
  Value raised = matchBound(op, arith::CmpFPredicate::OGT, high);
  Value x =
      raised ? matchBound(raised, arith::CmpFPredicate::OLT, low) : Value();
  if (!x || !op.getType().isF32() || !(high.convertToFloat() > 0) ||
      low != -high ||
      !llvm::all_of(op->getUsers(), llvm::IsaPred<math::FmaOp>) ||
      op->getParentOfType<ir::KernelOp>().getTargetAttr().getSm() < 89)
    return;
  Emitter e(op);
  op.replaceAllUsesWith(LLVM::CallIntrinsicOp::create(
                            e, op.getType(),
                            e.getStringAttr("llvm.nvvm.fmin.nan.xorsign.abs.f"),
                            ValueRange{x, op.getTrueValue()})
                            .getResult(0));
  op.erase();
}

static void expandClear(ClearOp op) {
  Emitter e(op);
  Array array(e, op.getArray());
  ArrayType type = array.getType();
  Team team(e);
  Expr zero = e.constant(type.getElementType(), 0);
  constexpr int64_t kMostUnrolled = 64;
  team.step([&](const Thread &thread) {
    if (type.getSize() > kMostUnrolled * team.threads())
      return e.loop(thread.id, type.getSize(), team.threads(),
                    [&](Expr i) { array.store(i, zero); });
    for (int64_t first = 0; first < type.getSize(); first += team.threads())
      e.when(thread.id < type.getSize() - first,
             [&] { array.store(thread.id + first, zero); });
  });
  op.erase();
}

void simt::expandCompositeOps(ir::KernelOp kernel) {
  expandScalarOps(kernel);
  auto replace = [](auto op) {
    Emitter e(op);
    op.replaceAllUsesWith(Value(expand(e, op)));
    op.erase();
  };
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<ir::ReciprocalOp, ir::EstimateExp2Op>(replace)
        .Case([](arith::MaxNumFOp op) {
          hoistFloor(op);
          guardClamp(op);
        })
        .Case(fuseSymmetricClamp)
        .Case(expandClear);
  });
  expandBlockRegions(kernel);
}
