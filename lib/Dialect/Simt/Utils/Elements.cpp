// The 8-bit floats are converted by their bits, since sm_80 and sm_86 have no
// instructions for them, and since a NaN must keep its sign and payload.

#include "topk/Dialect/Simt/Utils/Elements.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Drops the low bits of a float's magnitude, rounding to nearest and to even
/// among ties. A carry out of the fraction raises the exponent, as it should.
static Expr dropBits(Expr magnitude, int count) {
  int64_t belowHalf = (int64_t{1} << (count - 1)) - 1;
  return (magnitude + belowHalf + ((magnitude >> count) & 1)) >> count;
}

/// The bits of the float32 2^exponent.
static constexpr int64_t powerOfTwo(int exponent) {
  return int64_t{127 + exponent} << 23;
}

/// An e5m2 is the top half of a float16.
static Expr narrowToE5M2(Expr half) {
  constexpr int64_t kInfinity = 0x7C00, kLeastNan = 0x7D;
  Expr bits = half.bits(), magnitude = bits & 0x7FFF;
  Expr rounded = select(magnitude > kInfinity, max(magnitude >> 8, kLeastNan),
                        dropBits(magnitude, 8));
  return (((bits >> 8) & 0x80) | rounded).resize(8);
}

/// An e4m3's fraction is 20 bits shorter than a float32's, and its exponent's
/// bias is 120 lower. Its highest magnitude is NaN.
constexpr int kE4M3Shift = 20, kE4M3BiasGap = 120, kE4M3Nan = 0x7F;

static Expr widenE4M3(Expr stored) {
  Emitter &e = stored.getEmitter();
  Type type = e.getF32Type();
  Expr bits = stored.resize(32), magnitude = bits & 0x7F;
  // Multiplying mends the bias, and normalises a subnormal too.
  Expr number = e.emit<arith::MulFOp>(
      Value((magnitude << kE4M3Shift).bitcast(type)),
      Value(e.i32(powerOfTwo(kE4M3BiasGap)).bitcast(type)));
  Expr wide = select(magnitude != kE4M3Nan, number.bits(), 0x7FC00000);
  return (((bits & 0x80) << 24) | wide).bitcast(type);
}

static Expr narrowToE4M3(Expr single) {
  Emitter &e = single.getEmitter();
  Type type = single.getType();
  Expr bits = single.bits(), magnitude = bits & INT32_MAX;
  Expr normal = dropBits(magnitude - (int64_t{kE4M3BiasGap} << 23), kE4M3Shift);
  // Subnormals are multiples of 2^-9, and so is the last bit of a float32 near
  // 2^14. Adding that number therefore rounds, and leaves the multiple there.
  Expr rounder = e.i32(powerOfTwo(14));
  Expr subnormal = e.emit<arith::AddFOp>(Value(magnitude.bitcast(type)),
                                         Value(rounder.bitcast(type)))
                       .bits() -
                   rounder;
  Expr number =
      select(magnitude < powerOfTwo(-6), subnormal, min(normal, kE4M3Nan - 1));
  Expr narrow = select(magnitude <= powerOfTwo(128), number, kE4M3Nan);
  return (((bits >> 24) & 0x80) | narrow).resize(8);
}

Expr simt::widenElement(ir::MatrixType matrix, Expr stored) {
  Type declared = matrix.getDeclaredType(), element = matrix.getElementType();
  if (isa<Float8E5M2Type>(declared))
    return (stored.resize(16) << 8).bitcast(element);
  if (isa<Float8E4M3FNType>(declared))
    return widenE4M3(stored);
  unsigned width = element.getIntOrFloatBitWidth();
  return declared.isSignedInteger() ? stored.signExtend(width)
                                    : stored.resize(width);
}

static Expr narrowElement(ir::MatrixType matrix, Expr element) {
  if (isa<Float8E5M2Type>(matrix.getDeclaredType()))
    return narrowToE5M2(element);
  if (isa<Float8E4M3FNType>(matrix.getDeclaredType()))
    return narrowToE4M3(element);
  return element.resize(matrix.getElementWidth());
}

Expr simt::loadElement(Value matrix, Expr row, Expr column) {
  return widenElement(cast<ir::MatrixType>(matrix.getType()),
                      row.getEmitter().emit<GlobalLoadOp>(matrix, row, column));
}

void simt::storeElement(Expr element, Value matrix, Expr row, Expr column,
                        bool exclusive) {
  Expr stored = narrowElement(cast<ir::MatrixType>(matrix.getType()), element);
  GlobalStoreOp::create(row.getEmitter(), stored, matrix, row, column,
                        exclusive);
}

void simt::writeIfInside(Expr element, Value matrix, Expr column) {
  Emitter &e = element.getEmitter();
  Expr row = e.emit<ir::RowIndexOp>();
  e.when(column < getRowWidth(e, matrix, row), [&] {
    storeElement(element, matrix, row, column, /*exclusive=*/false);
  });
}
