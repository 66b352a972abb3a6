// Computes on the host what the language's scalar ops are documented to give.

#include "Arithmetic.h"

#include "Functions.h"
#include "Reference/Math.h"
#include "Support/Rows.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace topk;
using namespace topk::fuzz;

Word fuzz::wrap(Word x, Type type) {
  return x & (~Word{0} >> (128 - type.bits));
}

__int128 fuzz::toSigned(Word x, Type type) {
  return static_cast<__int128>(x << (128 - type.bits)) >> (128 - type.bits);
}

double fuzz::decode(Word x, Type type) {
  return reference::decodeScore(type.element(), static_cast<uint64_t>(x));
}

Word fuzz::encode(double x, Type type) {
  if (type.bits == 64)
    return std::bit_cast<uint64_t>(x);
  auto single = static_cast<float>(x);
  if (!type.brain || std::isnan(single))
    return test::encodeScore(type.element(), single);
  auto bits = std::bit_cast<uint32_t>(single);
  uint32_t kept = bits >> 16, lost = bits & 0xFFFF;
  return kept + (lost > 0x8000 || (lost == 0x8000 && kept % 2 == 1));
}

/// An integer that went by way of a double could be rounded twice.
template <typename Integer>
static Word encodeInteger(Integer x, Type type) {
  return encode(
      type.bits == 64 ? static_cast<double>(x) : static_cast<float>(x), type);
}

Word fuzz::convert(Word x, Type from, Type to) {
  if (from == to)
    return x;
  if (from.isFloat())
    return encode(decode(x, from), to);
  if (from.kind == Kind::Int)
    return to.isFloat() ? encodeInteger(toSigned(x, from), to)
                        : wrap(toSigned(x, from), to);
  return to.isFloat() ? encodeInteger(x, to) : wrap(x, to);
}

Word fuzz::keyOf(Word score, Type type, bool nanIsHigh) {
  if (std::isnan(decode(score, type)))
    return nanIsHigh ? wrap(~Word{0}, type) : 0;
  Word middle = Word{1} << (type.bits - 1), magnitude = score % middle;
  return score >= middle ? middle - magnitude : middle + magnitude;
}

static Word scoreOf(Word key, Type type) {
  Word middle = Word{1} << (type.bits - 1);
  if (key == 0)
    return encode(NAN, type);
  return key >= middle ? key - middle : middle + (middle - key);
}

Place fuzz::placeOf(Word key, int32_t index, bool highFirst) {
  return {key, (highFirst ? ~index : index) & INT32_MAX};
}

template <typename Number>
static bool compare(Op op, Number x, Number y) {
  switch (op) {
  case Op::Eq:
    return x == y;
  case Op::Ne:
    return x != y;
  case Op::Lt:
    return x < y;
  case Op::Le:
    return x <= y;
  case Op::Gt:
    return x > y;
  default:
    return x >= y;
  }
}

static bool compare(Op op, Word x, Word y, Type type) {
  if (type.isFloat())
    return compare(op, decode(x, type), decode(y, type));
  return type.kind == Kind::Int
             ? compare(op, toSigned(x, type), toSigned(y, type))
             : compare(op, x, y);
}

static Word divide(Word x, Word y, Type type) {
  if (y == 0)
    return 0;
  if (type.kind != Kind::Int)
    return x / y;
  return toSigned(y, type) == -1 ? -x : toSigned(x, type) / toSigned(y, type);
}

template <typename Real>
static Real computeReal(Op op, Real x, Real y, Real z) {
  switch (op) {
  case Op::Negate:
    return -x;
  case Op::Abs:
    return std::abs(x);
  case Op::Add:
    return x + y;
  case Op::Sub:
    return x - y;
  case Op::Mul:
    return x * y;
  case Op::Div:
    return x / y;
  case Op::Fma:
    return std::fma(x, y, z);
  default:
    // As when it is recorded, adding 0 hides which of two zeros is taken.
    return (std::isnan(y) || (op == Op::Min ? x < y : x > y) ? x : y) + 0;
  }
}

Word fuzz::identityOf(Op op, Type type) {
  if (type.isFloat())
    return encode(NAN, type);
  Word least = type.kind == Kind::Int ? Word{1} << (type.bits - 1) : 0;
  switch (op) {
  case Op::Mul:
    return 1;
  case Op::And:
    return wrap(~Word{0}, type);
  case Op::Min:
    return wrap(~least, type);
  case Op::Max:
    return least;
  default:
    return 0;
  }
}

Word fuzz::combine(Op op, Word x, Word y, Type type) {
  if (type.isFloat())
    return encode(computeReal(op, decode(x, type), decode(y, type), 0.0), type);
  bool shiftsAllOut = y >= static_cast<Word>(type.bits);
  switch (op) {
  case Op::Add:
    return wrap(x + y, type);
  case Op::Sub:
    return wrap(x - y, type);
  case Op::Mul:
    return wrap(x * y, type);
  case Op::Div:
    return wrap(divide(x, y, type), type);
  case Op::Rem:
    return wrap(x - divide(x, y, type) * y, type);
  case Op::And:
    return x & y;
  case Op::Or:
    return x | y;
  case Op::Xor:
    return x ^ y;
  case Op::Shl:
    return shiftsAllOut ? 0 : wrap(x << y, type);
  case Op::Shr:
    if (type.kind == Kind::Int)
      return wrap(toSigned(x, type) >> (shiftsAllOut ? 127 : y), type);
    return shiftsAllOut ? 0 : x >> y;
  default:
    return compare(op == Op::Min ? Op::Lt : Op::Gt, x, y, type) ? x : y;
  }
}

/// An op whose operands are first widened to one type.
static Word computeWidened(const Node &node, std::span<const Word> operands) {
  Type type = commonType(node.operands);
  std::array<Word, 3> x{};
  for (size_t i = 0; i < operands.size(); ++i)
    x[i] = convert(operands[i], node.operands[i].type, type);
  if (isAmong(node.op, Op::Eq, Op::Ge))
    return compare(node.op, x[0], x[1], type);
  if (type.isFloat()) {
    double a = decode(x[0], type), b = decode(x[1], type),
           c = decode(x[2], type);
    return encode(type == kF32 ? computeReal<float>(node.op, a, b, c)
                               : computeReal(node.op, a, b, c),
                  type);
  }
  if (node.op == Op::LeadingZeros) {
    Word zeros = type.bits;
    for (Word rest = x[0]; rest != 0; rest >>= 1)
      --zeros;
    return zeros;
  }
  if (node.op == Op::Abs)
    return compare(Op::Lt, x[0], 0, type) ? wrap(-x[0], type) : x[0];
  if (node.op == Op::Negate || node.op == Op::Not)
    return wrap(node.op == Op::Not ? ~x[0] : -x[0], type);
  return combine(node.op, x[0], x[1], type);
}

Word fuzz::compute(const Node &node, std::span<const Word> x) {
  Type from = node.operands[0].type, to = node.results[0].type;
  if (isAmong(node.op, Op::Floor, Op::CopySign))
    return encode(computeFunction(node.op, decode(x[0], from),
                                  decode(x.back(), node.operands.back().type)),
                  to);
  switch (node.op) {
  case Op::ToBits:
    return std::isnan(decode(x[0], from)) ? 0 : x[0];
  case Op::FromBits:
  case Op::Reinterpret:
    return x[0];
  case Op::Select: {
    size_t chosen = x[0] ? 1 : 2;
    return convert(x[chosen], node.operands[chosen].type, to);
  }
  case Op::Convert:
    return convert(x[0], from, to);
  case Op::ToInt: {
    double real = decode(x[0], from);
    return static_cast<uint32_t>(
        std::isnan(real)
            ? node.a
            : static_cast<int64_t>(std::clamp<double>(real, node.a, node.b)));
  }
  case Op::Key:
    return keyOf(x[0], from, node.a);
  case Op::ScoreOf:
    return scoreOf(x[0], to);
  case Op::IsNan:
    return std::isnan(decode(x[0], from));
  case Op::IsInf:
    return std::isinf(decode(x[0], from));
  case Op::IsFinite:
    return std::isfinite(decode(x[0], from));
  case Op::Clamp:
    if (compare(Op::Lt, x[0], x[1], to))
      return x[1];
    return compare(Op::Gt, x[0], x[2], to) ? x[2] : x[0];
  case Op::AtMost: {
    Word score = convert(x[0], from, to),
         ceiling = convert(x[1], node.operands[1].type, to);
    return compare(Op::Gt, score, ceiling, to) ? ceiling : score;
  }
  case Op::EstimateExp2:
    return true;
  case Op::ToWeight:
    return reference::toWeight(
        std::clamp(static_cast<float>(decode(x[0], from)), 0.F, 1.F));
  case Op::Philox:
    return reference::randomBits(x[0], x[1], x[2]);
  case Op::Rank:
    return x[0] << 31 | placeOf(0, static_cast<int32_t>(x[1]), node.a).second;
  default:
    return computeWidened(node, x);
  }
}
