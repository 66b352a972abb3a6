// Draws the keys that order entries, and their weights.

#include "Generator.h"

#include <climits>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

/// A key that the compiler looks through, to compare the numbers themselves.
Value Generator::plainKey() {
  Value x = dice.oneIn(5) ? number() : entry[0];
  if (x.type.bits > 64)
    x = convert(x, {x.type.kind, 64});
  if (dice.oneIn(6))
    x = make(Abs, {x}, x.type.promoted());
  Type bits{Kind::UInt, x.type.bits};
  x = x.type.isFloat() ? make(Key, {x}, bits, dice.oneIn(2)) : convert(x, bits);
  if (dice.oneIn(4)) {
    uint64_t sign = uint64_t{1} << (bits.bits - 1);
    Value mask = integer(static_cast<int64_t>(sign - dice.oneIn(2)), bits);
    x = make(Xor, {x, mask}, bits);
  }
  return dice.oneIn(3) ? x : make(Not, {x}, bits);
}

/// A plain key above a second field. Some shifts let the two overlap, or lose a
/// bit of the first, and then the compiler must not order by the first alone.
Value Generator::joinedKey() {
  Values fields{plainKey(), number({Kind::UInt, dice.pick({16, 32})})};
  int high = fields[0].type.bits, low = fields[1].type.bits;
  Type type{Kind::UInt, high == 64 ? 128 : 64};
  if (dice.oneIn(4))
    return make(Rank, {fields[0], entry[1]}, type, dice.oneIn(2));
  Value shift = integer(
      dice.pick({low, low, low - 1, type.bits - high, type.bits - high + 1}),
      type);
  fields = {make(Shl, {make(Convert, {fields[0]}, type), shift}, type),
            make(Convert, {fields[1]}, type)};
  return make(dice.pick({Or, Add}), fields, type);
}

Value Generator::key() {
  if (capped && !dice.oneIn(8)) {
    Type bits{Kind::UInt, entry[0].type.bits};
    return make(Not, {make(Key, {entry[0]}, bits, dice.oneIn(4))}, bits);
  }
  if (!dice.oneIn(3))
    return dice.oneIn(4) ? joinedKey() : plainKey();
  Type type{Kind::UInt, dice.pick({16, 32, 64, 128})};
  if (dice.oneIn(4))
    return convert(below(dice.pick({1, 3, 40})), type);
  if (type.bits < 128)
    return number(type);
  // Few numbers are that wide, so two make one.
  Values high{dice.oneIn(2) ? number(type) : convert(below(5), type),
              integer(dice.pick({64, 64, 96, 125}), type)};
  return make(Xor, {make(Shl, high, type), number(type)}, type);
}

/// A key of at most 64 bits.
Value Generator::narrowKey() {
  Value any = key();
  return any.type.bits > 64 ? convert(any, {Kind::UInt, 64}) : any;
}

Value Generator::weight() {
  switch (dice.between(0, 4)) {
  case 0:
    return integer(dice.pick({1, 1, INT_MAX}));
  case 1:
    return number(kI32);
  case 2:
    // Many are 0, or negative.
    return make(Sub, {below(dice.pick({3, 6, 1000})), integer(1)}, kI32);
  default:
    // As in a softmax, a few entries may hold most of the weight.
    Values terms{convert(entry[0], kF32), make(Convert, {integer(4)}, kF32)};
    return make(ToWeight, {make(Exp, {make(Sub, terms, kF32)}, kF32)}, kI32);
  }
}
