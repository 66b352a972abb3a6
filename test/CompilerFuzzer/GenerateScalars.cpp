// Draws types, constants and arithmetic.

#include "Generator.h"

#include <algorithm>
#include <climits>
#include <cmath>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

constexpr Type kFloats[] = {
    {Kind::Float, 16}, {Kind::Float, 16, true}, kF32, {Kind::Float, 64}};
constexpr int kMaxExpressionDepth = 3;

Type Generator::floatType() { return dice.pick(kFloats); }

Type Generator::elementType() {
  if (!dice.oneIn(3))
    return floatType();
  return {dice.pick({Kind::Int, Kind::UInt}), dice.pick({32, 64})};
}

/// The type of a matrix, which may store its elements in fewer bits.
Type Generator::matrixType() {
  using enum ElementType;
  if (dice.oneIn(2))
    return elementType().as(Form::Matrix);
  ElementType stored =
      dice.pick({I8, I16, U8, U16, F8E4M3, F8E5M2, dice.pick({U32, U64})});
  Kind kind =
      isFloat(stored) ? Kind::Float : dice.pick({Kind::Int, Kind::UInt});
  if (stored == U32 || stored == U64)
    kind = Kind::UInt;
  return {kind, 8 * byteSize(valueType(stored)), false, Form::Matrix, stored};
}

Type Generator::numberType() {
  if (dice.oneIn(3))
    return floatType();
  return {dice.pick({Kind::Int, Kind::UInt}), dice.pick({16, 32, 32, 64, 128})};
}

Value Generator::real(double x, Type type) {
  return integer(static_cast<int64_t>(test::encodeScore(type.element(), x)),
                 type);
}

Value Generator::constant(Type type) {
  if (type.isFloat())
    return real(dice.pick<double>({0, -0.0, 1, -1, 0.5, -0.3, 2.5, 100, 1e-6,
                                   60000, INFINITY, -INFINITY, NAN}),
                type);
  int spare = 64 - std::min(type.bits, 64);
  uint64_t bits =
      dice.pick<uint64_t>({0, 1, 2, 3, 7, static_cast<uint64_t>(type.bits),
                           ~0ULL, ~0ULL >> spare >> 1, 1ULL << 63 >> spare,
                           dice.engine() % 64, dice.engine()});
  bits <<= spare;
  return integer(type.kind == Kind::Int ? static_cast<int64_t>(bits) >> spare
                                        : static_cast<int64_t>(bits >> spare),
                 type);
}

/// A constant that has no width of its own, for a place that gives it `type`.
Value Generator::literal(Type type) {
  Value x = constant(type);
  block->nodes.back().op = Literal;
  return x;
}

/// Any number as any other, such that most of its bits matter.
Value Generator::convert(Value x, Type type) {
  if (x.type == type)
    return x;
  if (type.isFloat())
    return make(Convert, {x.type.bits > 64 ? convert(x, {x.type.kind, 64}) : x},
                type);
  if (x.type.isFloat()) {
    Type bits{Kind::UInt, x.type.bits};
    if (!dice.oneIn(3))
      return convert(make(dice.pick({Key, ToBits}), {x}, bits, dice.oneIn(2)),
                     type);
    int64_t high = dice.pick({3, 1000, 1 << 24, INT_MAX});
    return convert(make(ToInt, {x}, kI32, dice.oneIn(2) ? ~high : 0, high),
                   type);
  }
  if (x.type.bits > type.bits) {
    Value top =
        make(Shr, {x, integer(x.type.bits - type.bits, x.type)}, x.type);
    x = make(Add, {x, top}, x.type);
  }
  if (x.type.bits != type.bits)
    x = make(Convert, {x}, {x.type.kind, type.bits});
  return x.type == type ? x : make(Reinterpret, {x}, type);
}

Value Generator::leaf() {
  if (!entry.empty() && !dice.oneIn(4))
    return entry[dice.oneIn(3)];
  return *find(
      [](Value x) { return x.type.form == Form::Scalar && x.type != kBool; });
}

Value Generator::number() {
  if (entry.empty() && budget > 0 && dice.oneIn(6))
    return measure();
  if (dice.between(0, kMaxExpressionDepth) <= expressionDepth)
    return leaf();
  ++expressionDepth;
  Value x = arithmetic();
  --expressionDepth;
  return x;
}

/// A second operand for `x`, perhaps of another width.
Value Generator::sameKind(Value x) {
  Type type = numberType();
  if (type.kind != x.type.kind)
    type = x.type;
  if (!dice.oneIn(3))
    return number(type);
  return type == x.type && dice.oneIn(2) ? literal(type) : constant(type);
}

Value Generator::gather() {
  Value matrix = *find([&](Value x) {
    return x.type.form == Form::Matrix && !(isUpdating && isUpdated(x));
  });
  Type type = matrix.type.scalar();
  if (!entry.empty() && !type.isFloat() && dice.oneIn(3))
    return maskBit(matrix);
  Value row =
      dice.oneIn(3) && !isUpdated(matrix) ? position() : make(Row, {}, kI32);
  Value column = entry.empty() || dice.oneIn(3) ? position() : entry[1];
  // A stream reads a mask's word once for a whole vector of entries.
  if (!entry.empty() && dice.oneIn(2))
    column = make(Shr, {column, integer(dice.between(1, 6))}, kI32);
  return make(Gather, {matrix, row, column, constant(type)}, type);
}

Value Generator::element(Value table) {
  Value index =
      !entry.empty() && dice.oneIn(2)
          ? entry[1]
          : make(Sub,
                 {below(std::min(tableSizes[table.id], 300) + 2), integer(1)},
                 kI32);
  Type type = table.type.scalar();
  return make(Element, {table, index, constant(type)}, type);
}

/// Searches a table of 32-bit integers, often for one of its elements.
Value Generator::lookUp(Value table) {
  Value sought = dice.oneIn(3) ? number() : element(table);
  return make(Find, {table, convert(sought, table.type.scalar())}, kI32);
}

/// Any op from Floor to CopySign.
Value Generator::function(Op op, Value x) {
  Values operands{x};
  if (isAmong(op, Pow, CopySign))
    operands.push_back(dice.oneIn(2) ? constant(x.type) : number(floatType()));
  return make(op, operands, isAmong(op, Exp, Pow) ? kF32 : x.type.promoted());
}

/// One of the functions that are more than an instruction.
Value Generator::function(Value x) {
  if (!x.type.isFloat()) {
    Values operands{convert(x, {Kind::UInt, dice.pick({32, 64})}),
                    number({Kind::UInt, dice.pick({32, 64})}),
                    number({Kind::UInt, dice.pick({32, 64})})};
    return make(Philox, operands, {Kind::UInt, 64});
  }
  if (!dice.oneIn(5))
    return function(static_cast<Op>(static_cast<int>(Floor) +
                                    dice.between(0, kFunctions - 1)),
                    x);
  Type bits{Kind::UInt, x.type.bits};
  Values keys{make(Key, {x}, bits, dice.oneIn(2)),
              make(Key, {number(x.type)}, bits, dice.oneIn(2))};
  return make(ScoreOf, {make(dice.pick({Min, Max}), keys, bits)}, x.type);
}

Value Generator::arithmetic() {
  if (auto table = find([](Value x) { return x.type.form == Form::Table; });
      table && dice.oneIn(3))
    return !table->type.isFloat() && table->type.bits == 32 && dice.oneIn(2)
               ? lookUp(*table)
               : element(*table);
  if (dice.oneIn(8))
    return gather();
  Value x = dice.oneIn(4) ? number(numberType()) : number();
  if (dice.oneIn(x.type.isFloat() ? 3 : 60))
    return function(x);
  Op op =
      x.type.isFloat()
          ? dice.pick({Negate, Abs, Add, Sub, Mul, Div, Min, Max, Fma, Select,
                       Clamp, AtMost})
          : dice.pick({Negate, Not,    Abs,  Add,      Sub,          Mul,  Div,
                       Rem,    And,    Or,   Xor,      Shl,          Shr,  Min,
                       Max,    Select, Rank, FromBits, LeadingZeros, Clamp});
  switch (op) {
  case Negate:
  case Not:
  case Abs:
  case LeadingZeros:
    return make(op, {x}, x.type.promoted());
  case FromBits: {
    Type type = floatType();
    return make(op, {convert(x, {Kind::UInt, type.bits})}, type);
  }
  case Rank: {
    int bits = dice.pick({16, 32, 64});
    Values operands{convert(x, {Kind::UInt, bits}),
                    make(And, {number(kI32), integer(INT_MAX)}, kI32)};
    return make(op, operands, {Kind::UInt, bits == 64 ? 128 : 64},
                dice.oneIn(2));
  }
  case Clamp:
    return make(op, {x, constant(x.type), number(x.type)}, x.type);
  case Select:
  case AtMost: {
    Value y = sameKind(x);
    return make(op, op == Select ? Values{test(), x, y} : Values{x, y},
                x.type == y.type ? x.type : commonType({x, y}));
  }
  default:
    Values operands{x, sameKind(x)};
    if (op == Fma)
      operands.push_back(sameKind(x));
    return make(op, operands, commonType(operands));
  }
}

Value Generator::chance() {
  Values operands{below(dice.pick({2, 3, 8})), integer(1)};
  return make(dice.pick({Eq, Ne, Ne}), operands, kBool);
}

Value Generator::test() {
  if (dice.oneIn(5)) {
    Op op = dice.pick({Not, And, Or});
    return make(op, op == Not ? Values{test()} : Values{test(), test()}, kBool);
  }
  if (dice.oneIn(3))
    return chance();
  Value x = number();
  if (x.type.isFloat() && dice.oneIn(6))
    return make(EstimateExp2, {convert(x, kF32)}, kBool);
  if (x.type.isFloat() && dice.oneIn(2))
    return make(dice.pick({IsNan, IsInf, IsFinite}), {x}, kBool);
  Values operands{x, sameKind(x)};
  return make(dice.pick({Eq, Ne, Lt, Le, Gt, Ge, Lt, Le, Gt, Ge}), operands,
              kBool);
}

/// Spreads a number over [0, n).
Value Generator::below(int n) {
  Value mixed = number(kU32);
  if (!entry.empty() && !dice.oneIn(4))
    mixed = make(Add, {mixed, convert(entry[1], kU32)}, kU32);
  mixed = make(Mul, {mixed, integer(0x9E3779B1, kU32)}, kU32);
  mixed = make(Shr, {mixed, integer(12, kU32)}, kU32);
  return convert(make(Rem, {mixed, integer(n, kU32)}, kU32), kI32);
}

/// A count or a column, mostly of a size that matters to a row.
Value Generator::position() {
  int scale = dice.pick({4, 40, 40, 150, 150, 700});
  switch (dice.between(0, 9)) {
  case 0:
    return number(kI32);
  case 1:
  case 2:
  case 3:
    return make(Sub, {below(scale), integer(1)}, kI32);
  case 4: {
    Value columns = make(Columns, {findForm(Form::Matrix)}, kI32);
    return make(dice.pick({Sub, Div}), {columns, integer(dice.between(1, 3))},
                kI32);
  }
  default:
    return integer(dice.between(0, scale));
  }
}

/// A position that a set may be as large as.
Value Generator::extent() {
  return make(Min, {position(), integer(kMaxColumns)}, kI32);
}

/// The n of a selection. Most have a constant bound, without which the compiler
/// overrules the schedule's method.
Value Generator::place() {
  Value n = position();
  return dice.oneIn(4) ? n : make(Min, {n, integer(kMaxColumns)}, kI32);
}
