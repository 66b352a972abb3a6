#include "Expansions.h"

#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static Expr signBit(Expr like) { return like.like(1) << (like.getWidth() - 1); }

static Expr isNan(Expr score) {
  if (!ir::isHalf(score.getType()))
    return score.getEmitter().emit<arith::CmpFOp>(arith::CmpFPredicate::UNO,
                                                  Value(score), Value(score));
  auto type = cast<FloatType>(score.getType());
  APInt infinity = APFloat::getInf(type.getFloatSemantics()).bitcastToAPInt();
  return (score.bits() & ~signBit(score.bits())) > infinity.getSExtValue();
}

/// Keys run both ways from the middle of their range, so the zeros share one.
static Expr expand(Emitter &e, ir::KeyOp op) {
  Expr score = e(op.getScore());
  // The GPU has no 16-bit integers, so a short score is moved to the top of a
  // word.
  unsigned width = score.getWidth(), spare = width < 32 ? 32 - width : 0;
  Expr bits = score.bits().resize(width + spare) << spare;
  Expr sign = signBit(bits);
  Expr key = select(signedLess(bits, 0), sign - bits, bits) ^ sign;
  Expr nan =
      isNan(score.getType().isBF16() ? bits.bitcast(e.getF32Type()) : score);
  return (select(nan, key.like(op.getNan() == ir::End::High ? -1 : 0), key) >>
          spare)
      .resize(width);
}

static Expr expand(Emitter &e, ir::FromKeyOp op) {
  // Key 0, a NaN's, would negate to +0.
  Expr key = max(e(op.getKey()), 1);
  return select(signedLess(key, 0), key ^ signBit(key), key.like(0) - key)
      .bitcast(op.getType());
}

static Expr expand(Emitter &e, ir::RankOp op) {
  constexpr int64_t kIndexMask = (int64_t{1} << ir::kIndexBits) - 1;
  unsigned width = op.getType().getIntOrFloatBitWidth();
  Expr index = e(op.getIndex());
  Expr place = (op.getTies() == ir::End::Low ? index : ~index) & kIndexMask;
  return (e(op.getKey()).resize(width) << ir::kIndexBits) | place.resize(width);
}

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

static Expr expand(Emitter &e, ir::GatherOp op) {
  return e.choose(
      e(op.getColumn()) < getRowWidth(e, op.getMatrix(), e(op.getRow())),
      [&]() -> Exprs {
        return {loadElement(op.getMatrix(), e(op.getRow()), e(op.getColumn()))};
      },
      [&]() -> Exprs { return {e(op.getOtherwise())}; })[0];
}

/// A bfloat16 is the top half of a float32.
static Expr expand(Emitter &e, arith::ExtFOp op) {
  Expr wide = (e(op.getIn()).bits().resize(32) << 16).bitcast(e.getF32Type());
  return op.getType().isF32()
             ? wide
             : e.emit<arith::ExtFOp>(op.getType(), Value(wide));
}

/// Rounds to nearest, and to even among ties.
static Expr expand(Emitter &e, arith::TruncFOp op) {
  Expr bits = e(op.getIn()).bits();
  Expr rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  return select(isNan(e(op.getIn())), e.i32(0x7FFF), rounded)
      .resize(16)
      .bitcast(op.getType());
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

static void expandLeader(LeaderOp op) {
  Emitter e(op);
  auto branch = scf::IfOp::create(e, Team(e).block() == 0);
  ir::setLikely(branch, Likely::Then);
  Block *body = branch.thenBlock();
  body->getOperations().splice(body->begin(), op.getBody()->getOperations());
  op.erase();
}

static void expandEachBlock(EachBlockOp op) {
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         op.getBody()->getOperations());
  op.erase();
}

void simt::expandCompositeOps(ir::KernelOp kernel) {
  auto replace = [](auto op) {
    Emitter e(op);
    op.replaceAllUsesWith(Value(expand(e, op)));
    op.erase();
  };
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<ir::KeyOp, ir::FromKeyOp, ir::RankOp, ir::ReciprocalOp,
              ir::EstimateExp2Op, ir::GatherOp>(replace)
        .Case([&](arith::ExtFOp op) {
          if (op.getIn().getType().isBF16())
            replace(op);
        })
        .Case([&](arith::TruncFOp op) {
          if (op.getType().isBF16())
            replace(op);
        })
        .Case([](arith::MaxNumFOp op) {
          hoistFloor(op);
          guardClamp(op);
        })
        .Case(fuseSymmetricClamp)
        .Case(expandClear)
        .Case(expandLeader)
        .Case(expandEachBlock);
  });
}
