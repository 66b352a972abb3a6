// The rules of the scalars' kinds. C++ applies them as it compiles a program,
// and Python as it records one.

#ifndef TOPK_DSL_KINDS_H
#define TOPK_DSL_KINDS_H

#include "topk/DSL/Detail.h"

namespace topk::dsl::detail {

/// Whether a scalar or a literal can stand where the kind `wanted` is needed.
constexpr bool fits(Kind given, bool isLiteral, Kind wanted) {
  return given == wanted || (isLiteral && given != Kind::Float);
}

constexpr bool isNumber(Kind kind) { return kind != Kind::Bool; }
constexpr bool isInteger(Kind kind) {
  return kind == Kind::Int || kind == Kind::UInt;
}

/// Whether an operator takes operands of this kind, which its result then has.
constexpr bool takes(Binary op, Kind kind) {
  using enum Binary;
  if (op == And || op == Or || op == Xor)
    return kind != Kind::Float;
  return op == Rem || op == Shl || op == Shr ? isInteger(kind) : isNumber(kind);
}
constexpr bool takes(Unary op, Kind kind) {
  if (op == Unary::Not)
    return kind != Kind::Float;
  return op == Unary::LeadingZeros ? isInteger(kind) : isNumber(kind);
}

} // namespace topk::dsl::detail

#endif // TOPK_DSL_KINDS_H
