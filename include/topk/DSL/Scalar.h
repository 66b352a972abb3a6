// Scalars. Every operation is defined for all operands: integers wrap, a
// division by zero gives 0, and a shift by the width or more shifts all bits
// out. The narrower of two operands is widened, and 16-bit floats compute as
// 32-bit ones.

#ifndef TOPK_DSL_SCALAR_H
#define TOPK_DSL_SCALAR_H

#include "topk/DSL/Detail.h"

#include <concepts>

namespace topk::dsl {

namespace detail {
/// The C++ compiler quotes this name to an author who writes `if (x > 0)`.
template <Kind>
constexpr bool kCannotBranchOnBoolUseSelectOrWhen = false;
} // namespace detail

template <detail::Kind K>
class Scalar;
using Bool = Scalar<detail::Kind::Bool>;
using Int = Scalar<detail::Kind::Int>;
using UInt = Scalar<detail::Kind::UInt>;
using Float = Scalar<detail::Kind::Float>;

template <detail::Kind K>
class Scalar {
  static constexpr bool kBool = K == detail::Kind::Bool;
  static constexpr bool kFloat = K == detail::Kind::Float;
  static constexpr bool kNumber = !kBool;
  static constexpr bool kInteger = !kBool && !kFloat;
  /// Bool, but named so that it need not be complete here.
  using RunTimeBool = Scalar<kBool ? K : detail::Kind::Bool>;

public:
  static constexpr detail::Kind kKind = K;

  /// A scalar or a C++ literal, with the line on which it is used.
  struct Arg : detail::Input {
    Arg(Scalar value, Here here = Here::current())
        : Input{value.handle(), K, here} {}
    template <std::integral T>
      requires(!kFloat)
    Arg(T literal, Here here = Here::current())
        : Input{static_cast<int64_t>(literal), K, here} {}
    Arg(double literal, Here here = Here::current())
      requires kFloat
        : Input{literal, K, here} {}
  };

  explicit Scalar(detail::Handle handle) : value(handle) {}
  detail::Handle handle() const { return value; }

  /// Never viable. A deleted one would make `!a` and `a && b` ambiguous.
  operator bool() const
    requires detail::kCannotBranchOnBoolUseSelectOrWhen<K>;

  /// The number of bits, which is known while the program is recorded.
  int width(Here here = Here::current()) const {
    return detail::width(value, here);
  }

  /// A constant of this scalar's type.
  Scalar like(Arg literal) const {
    return Scalar(detail::constantLike(value, literal));
  }

#define TOPK_DSL_UNARY(function, op, allowed)                                  \
  friend Scalar function(Arg a)                                                \
    requires(allowed)                                                          \
  {                                                                            \
    return Scalar(detail::unary(detail::Unary::op, a));                        \
  }
  TOPK_DSL_UNARY(operator-, Negate, kNumber)
  TOPK_DSL_UNARY(operator~, Not, kInteger)
  TOPK_DSL_UNARY(operator!, Not, kBool)
  TOPK_DSL_UNARY(abs, Abs, kFloat)
  TOPK_DSL_UNARY(leadingZeros, LeadingZeros, kInteger)
#undef TOPK_DSL_UNARY

  // `&&` and `||` evaluate both sides. `min` and `max` ignore one quiet NaN;
  // which of two zeros they give, or what for a signalling NaN, may vary.
#define TOPK_DSL_BINARY(function, op, allowed)                                 \
  friend Scalar function(Arg a, Arg b)                                         \
    requires(allowed)                                                          \
  {                                                                            \
    return Scalar(detail::binary(detail::Binary::op, a, b));                   \
  }
  TOPK_DSL_BINARY(operator+, Add, kNumber)
  TOPK_DSL_BINARY(operator-, Sub, kNumber)
  TOPK_DSL_BINARY(operator*, Mul, kNumber)
  TOPK_DSL_BINARY(operator/, Div, kNumber)
  TOPK_DSL_BINARY(operator%, Rem, kInteger)
  TOPK_DSL_BINARY(operator&, And, kInteger)
  TOPK_DSL_BINARY(operator|, Or, kInteger)
  TOPK_DSL_BINARY(operator^, Xor, kInteger)
  TOPK_DSL_BINARY(operator<<, Shl, kInteger)
  TOPK_DSL_BINARY(operator>>, Shr, kInteger)
  TOPK_DSL_BINARY(operator&&, And, kBool)
  TOPK_DSL_BINARY(operator||, Or, kBool)
  TOPK_DSL_BINARY(min, Min, kNumber)
  TOPK_DSL_BINARY(max, Max, kNumber)
#undef TOPK_DSL_BINARY

#define TOPK_DSL_COMPARISON(function, op)                                      \
  friend RunTimeBool function(Arg a, Arg b) {                                  \
    return RunTimeBool(detail::compare(detail::Comparison::op, a, b));         \
  }
  TOPK_DSL_COMPARISON(operator==, Eq)
  TOPK_DSL_COMPARISON(operator!=, Ne)
  TOPK_DSL_COMPARISON(operator<, Lt)
  TOPK_DSL_COMPARISON(operator<=, Le)
  TOPK_DSL_COMPARISON(operator>, Gt)
  TOPK_DSL_COMPARISON(operator>=, Ge)
#undef TOPK_DSL_COMPARISON

  friend Scalar select(const RunTimeBool &test, Arg a, Arg b) {
    return Scalar(
        detail::select(typename RunTimeBool::Arg(test, a.here), a, b));
  }

private:
  detail::Handle value;
};

inline Int int32(Int::Arg value) {
  return Int(detail::convert(value, ElementType::I32));
}
inline Int int64(Int::Arg value) {
  return Int(detail::convert(value, ElementType::I64));
}
inline Float float32(Float::Arg value) {
  return Float(detail::convert(value, ElementType::F32));
}

/// The nearest float of the given type. A 16-bit one is the nearest to the
/// nearest of 32 bits.
template <detail::Kind K>
Float toFloat(Scalar<K> value, ElementType type = ElementType::F32,
              Here here = Here::current()) {
  return Float(detail::toFloat({value.handle(), K, here}, type));
}

/// Clamps to [low, high], and rounds toward zero. NaN gives `low`.
inline Int toInt(Float::Arg value, int32_t low, int32_t high) {
  return Int(detail::truncate(value, low, high));
}

/// Extends or truncates to 16, 32, 64 or 128 bits.
inline UInt resize(UInt::Arg value, int width) {
  return UInt(detail::resize(value, width));
}

/// These keep the bits.
inline Int asInt(UInt value) { return Int(value.handle()); }
inline UInt asUInt(Int value) { return UInt(value.handle()); }
inline UInt bitsOf(Float::Arg value) {
  return UInt(detail::unary(detail::Unary::ToBits, value));
}
/// Takes 32 or 64 bits.
inline Float floatFromBits(UInt::Arg bits) {
  return Float(detail::unary(detail::Unary::FromBits, bits));
}

/// `a * b + c`, rounded once. Nothing else is ever fused.
inline Float fma(Float::Arg a, Float::Arg b, Float::Arg c) {
  return Float(detail::fma(a, b, c));
}

/// An integer as wide as the score, and of the same order. The zeros share a
/// key, and so do all NaNs.
inline UInt key(Float::Arg score, NanOrder nan) {
  return UInt(detail::key(score, nan));
}

/// A score of the given type that has this key.
inline Float scoreOf(UInt::Arg key, ElementType type = ElementType::F32) {
  return Float(detail::scoreOf(key, type));
}

/// The bits that `rank` adds below a key.
inline constexpr int kIndexBits = 31;

/// Orders entries by a key of up to 64 bits, and then by index. No two have the
/// same rank.
inline UInt rank(UInt::Arg key, Int::Arg index, Ties ties) {
  return UInt(detail::rank(key, index, ties));
}

} // namespace topk::dsl

#endif // TOPK_DSL_SCALAR_H
