#include "topk/Dialect/Simt/Utils/Scalars.h"

#include "topk/Dialect/Simt/Utils/Elements.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>
#include <cmath>
#include <numbers>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static Expr signBit(Expr like) { return like.like(1) << (like.getWidth() - 1); }

Expr simt::isNan(Expr score) {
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

static Expr expand(Emitter &e, ir::ReciprocalOp op) {
  Expr x = e(op.getX()), size = abs(x);
  Expr quotient = e.emit<arith::DivFOp>(Value(x.like(1)), Value(x));
  return select(
      (size >= e.f32(FLT_MIN)) & (size <= e.f32(FLT_MAX)),
      select(abs(quotient) < e.f32(FLT_MIN), quotient * 0, quotient),
      e.f32(NAN));
}

/// 2^x is 2^n for the nearest integer n, times a Taylor series of the rest,
/// which errs by under 2^-22.
static Expr expand(Emitter &e, ir::EstimateExp2Op op) {
  constexpr int kDegree = 6, kLeast = -126, kMost = 128;
  // Comparisons keep a NaN, where `min` and `max` would drop it.
  Expr x = e(op.getX()), isTiny = x < kLeast;
  x = select(isTiny, x.like(0), select(x > kMost, x.like(kMost), x));
  // Adding this rounds to an integer, and leaves that in the low bits.
  Expr rounder = e.f32(0x1.8p23), sum = x + rounder;
  Expr n = sum.bits() - rounder.bits(), rest = x - (sum - rounder);

  auto coefficient = [&](int i) {
    return e.f32(std::pow(std::numbers::ln2, i) / std::tgamma(i + 1));
  };
  Expr series = coefficient(kDegree);
  for (int i = kDegree - 1; i >= 0; --i)
    series = fma(series, rest, coefficient(i));
  // 2^128 is no float, so the power comes in two halves.
  auto twoTo = [&](Expr power) {
    return ((power + 127) << 23).bitcast(x.getType());
  };
  Expr half = e.emit<arith::ShRSIOp>(Value(n), Value(n.like(1)));
  return select(isTiny, x.like(0), series * twoTo(half) * twoTo(n - half));
}

void simt::expandScalarOps(ir::KernelOp kernel) {
  auto replace = [](auto op) {
    Emitter e(op);
    op.replaceAllUsesWith(Value(expand(e, op)));
    op.erase();
  };
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<ir::KeyOp, ir::FromKeyOp, ir::RankOp, ir::GatherOp>(replace)
        .Case<ir::ReciprocalOp, ir::EstimateExp2Op>([&](auto op) {
          if (kernel.getScheduleAttr().getCpu())
            replace(op);
        })
        .Case([&](arith::ExtFOp op) {
          if (op.getIn().getType().isBF16())
            replace(op);
        })
        .Case([&](arith::TruncFOp op) {
          if (op.getType().isBF16())
            replace(op);
        });
  });
}
