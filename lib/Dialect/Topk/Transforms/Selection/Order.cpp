#include "Order.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::ir;

static unsigned getWidth(Value value) {
  return value.getType().getIntOrFloatBitWidth();
}

Order::Order(Emitter &e, Region &key, End ties)
    : e(e), region(key), ties(ties), leading(key.front().back().getOperand(0)) {
  findLeadingValue();
}

//===----------------------------------------------------------------------===//
// Finding the merit in a key
//===----------------------------------------------------------------------===//

namespace {
/// An integer that is `value`, zero-extended and shifted left, with no bit
/// lost.
struct Field {
  Value value;
  unsigned shift = 0;

  unsigned end() const { return shift + getWidth(value); }
};
} // namespace

static Field asField(Value integer) {
  Field field{integer};
  APInt shift;
  if (auto shifted = integer.getDefiningOp<arith::ShLIOp>();
      shifted && matchPattern(shifted.getRhs(), m_ConstantInt(&shift)))
    field = {shifted.getLhs(),
             static_cast<unsigned>(shift.getLimitedValue(256))};
  if (auto extended = field.value.getDefiningOp<arith::ExtUIOp>())
    field.value = extended.getIn();
  return field.end() <= getWidth(integer) ? field : Field{integer};
}

/// The value in the high bits, if `key` joins two that do not overlap.
static Value getHighField(Value key) {
  if (auto rank = key.getDefiningOp<RankOp>())
    return rank.getKey();
  if (!isa_and_present<arith::OrIOp, arith::AddIOp>(key.getDefiningOp()))
    return {};
  Field high = asField(key.getDefiningOp()->getOperand(0));
  Field low = asField(key.getDefiningOp()->getOperand(1));
  if (high.shift < low.shift)
    std::swap(high, low);
  return low.end() <= high.shift ? high.value : Value();
}

/// Looks through the operations that keep or reverse an unsigned order.
/// Whatever is left is a valid merit; looking further only makes it cheaper and
/// finer.
void Order::findLeadingValue() {
  while (kind == Kind::Unsigned) {
    APInt mask;
    auto flipped = leading.getDefiningOp<arith::XOrIOp>();
    if (auto key = leading.getDefiningOp<KeyOp>()) {
      kind = Kind::Float;
      nanIsBest = isDescending == (key.getNan() == End::High);
      leading = key.getScore();
    } else if (flipped &&
               matchPattern(flipped.getRhs(), m_ConstantInt(&mask)) &&
               (mask.isAllOnes() || mask.isSignMask() ||
                mask.isMaxSignedValue())) {
      // Flipping the sign bit turns a signed order into an unsigned one, and
      // flipping all bits reverses it.
      kind = mask.isAllOnes() ? Kind::Unsigned : Kind::Signed;
      isDescending ^= !mask.isSignMask();
      leading = flipped.getLhs();
    } else if (Value high = getHighField(leading)) {
      isWholeKey = false;
      leading = high;
    } else if (Field field = asField(leading); field.value != leading) {
      leading = field.value;
    } else {
      break;
    }
  }
  isWholeKey &= getWidth(leading) <= 64;
}

//===----------------------------------------------------------------------===//
// Using the order
//===----------------------------------------------------------------------===//

unsigned Order::getKeyWidth() const {
  return getWidth(region.front().back().getOperand(0));
}

Type Order::getRankType() const {
  return ir::getRankType(region.front().back().getOperand(0).getType());
}

Expr Order::key(Entry entry) const {
  return e.evaluate(region, entry.score, entry.index)[0];
}

Expr Order::rank(Entry entry) const {
  return e.emit<RankOp>(key(entry), entry.index, ties);
}

Expr Order::indexOf(Expr rank) const {
  return (ties == End::Low ? rank : ~rank).resize(32) & INT32_MAX;
}

Expr Order::merit(Entry entry) const {
  IRMapping mapping;
  mapping.map(region.getArguments(), ArrayRef<Value>{entry.score, entry.index});
  for (Operation &op : region.front().without_terminator())
    e.clone(op, mapping);
  Expr value = e(mapping.lookupOrDefault(leading));
  if (kind != Kind::Float) {
    if (unsigned width = value.getWidth(); width > 64)
      value = (value >> (width - 64)).resize(64);
    value = kind == Kind::Signed
                ? e.emit<arith::SIToFPOp>(e.getF32Type(), Value(value))
                : e.emit<arith::UIToFPOp>(e.getF32Type(), Value(value));
  } else if (isHalf(value.getType())) {
    value = value.toFloat32();
  }
  return isDescending ? value : -value;
}

Expr Order::plainMerit(Entry entry) const {
  Expr number = merit(entry).toFloat32() + 0;
  return nanIsBest ? min(number, e.f32(INFINITY))
                   : max(number, e.f32(-INFINITY));
}

Expr Order::widen(Expr threshold) const {
  if (!leading.getType().isF64())
    return threshold;
  return e.emit<arith::ExtFOp>(leading.getType(), Value(threshold));
}

Expr Order::beats(Entry entry, Expr threshold) const {
  Expr own = merit(entry), other = widen(threshold);
  return nanIsBest ? ~(own <= other) : own > other;
}

Expr Order::reaches(Entry entry, Expr threshold) const {
  Expr own = merit(entry), other = widen(threshold);
  return nanIsBest ? ~(own < other) : own >= other;
}

Expr Order::tiesAt(Entry entry, Expr threshold) const {
  if (!isWholeKey)
    return e.boolean(false);
  Expr equal = merit(entry) == widen(threshold);
  // From 2^24 on, neighbouring integers round to one float.
  return kind == Kind::Float ? equal : equal & (abs(threshold) < 1 << 24);
}

Expr ir::flipBits(Expr bits) {
  Expr sign =
      bits.getEmitter().emit<arith::ShRSIOp>(Value(bits), Value(bits.like(31)));
  return bits ^ (~sign & INT32_MAX);
}
