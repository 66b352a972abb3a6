// Scalars. Every operation is defined for all operands: integers wrap, a
// division by zero gives 0, and a shift by the width or more shifts all bits
// out. The narrower of two operands is widened, and 16-bit floats compute as
// 32-bit ones.

#ifndef TOPK_DSL_SCALAR_H
#define TOPK_DSL_SCALAR_H

#include "topk/DSL/Kinds.h"

#include <concepts>
#include <type_traits>

namespace topk::dsl {

namespace detail {

/// Clang quotes this name to an author who writes `if (x > 0)`.
template <Kind>
constexpr bool kCannotBranchOnBoolUseSelectOrWhen = false;

/// A scalar, or its `Arg`.
template <typename T>
concept Recorded = std::same_as<decltype(T::kKind), const Kind>;

template <typename T>
concept Literal = std::is_arithmetic_v<T>;

template <typename T>
concept Operand = Recorded<T> || Literal<T>;

template <typename T, Kind K>
concept OtherKind = Recorded<T> && T::kKind != K;

/// A scalar's kind, or the one that a literal has when nothing else decides.
template <typename T>
constexpr Kind kindOf() {
  if constexpr (Recorded<T>)
    return T::kKind;
  else if constexpr (std::is_same_v<T, bool>)
    return Kind::Bool;
  else if constexpr (std::is_floating_point_v<T>)
    return Kind::Float;
  else
    return std::is_unsigned_v<T> ? Kind::UInt : Kind::Int;
}

/// The kind of a value that is either an A or a B.
template <typename A, typename B>
constexpr Kind commonKind() {
  if constexpr (Literal<A> && Literal<B>)
    return kindOf<std::common_type_t<A, B>>();
  else
    return Recorded<A> ? kindOf<A>() : kindOf<B>();
}

/// Whether a T can stand where a scalar of kind K is needed.
template <typename T, Kind K>
constexpr bool kFits = Operand<T> && fits(kindOf<T>(), Literal<T>, K);

} // namespace detail

// This declaration only lets the names below come first.
template <detail::Kind K>
class Scalar;

/// The kinds of scalar: a truth value, a signed and an unsigned integer of 16
/// to 128 bits, and a float of 16 to 64 bits. Kinds never mix silently.
using Bool = Scalar<detail::Kind::Bool>;
using Int = Scalar<detail::Kind::Int>;
using UInt = Scalar<detail::Kind::UInt>;
using Float = Scalar<detail::Kind::Float>;

/// A value that only the kernel will know. Its operators record arithmetic:
///
/// | Operators | Take |
/// |---|---|
/// | `+ - * /`, `min`, `max`, `abs` | Int, UInt or Float |
/// | `% << >>`, `leadingZeros` | Int or UInt |
/// | `& \| ^ ~` | Int, UInt or Bool |
/// | `&& \|\| !` | Bool; both sides are always evaluated |
/// | `== != < <= > >=` | any kind, and give a Bool |
/// | `+=` and the like | what their operator takes |
///
/// `min` and `max` ignore one quiet NaN. Which of two zeros they give, or what
/// for a signalling NaN, may vary. C++'s `if` and `?:` cannot test a Bool; use
/// `select` or `when`.
template <detail::Kind K>
class Scalar {
  static constexpr bool kBool = K == detail::Kind::Bool;
  static constexpr bool kFloat = K == detail::Kind::Float;
  static constexpr bool kInteger = detail::isInteger(K);
  /// Bool. GCC quotes this name to an author who writes `if (x > 0)`.
  using BoolForSelectOrWhen = Scalar<kBool ? K : detail::Kind::Bool>;

public:
  // The templates read a scalar's kind from this.
  static constexpr detail::Kind kKind = K;

  /// A parameter of type `Float::Arg`, say, takes a Float or a C++ number.
  struct Arg : detail::Input {
    static constexpr detail::Kind kKind = K;

    Arg(const Arg &given, SourceLocation here) : Input{given.value, K, here} {}

    // It accepts every kind, so that it can explain a wrong one.
    template <detail::Operand T>
      requires(!std::is_same_v<T, Arg>)
    Arg(T given, SourceLocation here = SourceLocation::current())
        : Input{{}, K, here} {
      constexpr bool kFits = detail::kFits<T, K>;
      constexpr bool kIsFloat = detail::kindOf<T>() == detail::Kind::Float;
      static_assert(kFits || !kBool, "a Bool is needed here, such as x != 0");
      static_assert(kFits || !kFloat, "a Float is needed here; use toFloat");
      static_assert(kFits || !kInteger || !kIsFloat,
                    "an integer is needed here, not a float; use toInt");
      static_assert(kFits || !kInteger || kIsFloat,
                    "this has the wrong kind; use asInt, asUInt or select");
      if constexpr (std::is_base_of_v<Input, T>)
        value = given.value;
      else if constexpr (detail::Recorded<T>)
        value = given.handle();
      else
        value = static_cast<std::conditional_t<kFloat, double, int64_t>>(given);
    }
  };

  /// A constant, as in `Float x = 0.5` or `Int n = 3`. Like the literal itself,
  /// it takes the width of whatever it meets. Alone it has 32 bits, or 64 if an
  /// integer needs them.
  template <detail::Literal T>
  Scalar(T literal, SourceLocation here = SourceLocation::current())
      : value(detail::literal(Arg(literal, here))) {}

  // The calls of the language wrap and unwrap the recorder's handles.
  explicit Scalar(detail::Handle handle) : value(handle) {}
  detail::Handle handle() const { return value; }

  // Never viable. A deleted one would make `!a` and `a && b` ambiguous.
  operator bool() const
    requires detail::kCannotBranchOnBoolUseSelectOrWhen<K>;

  /// The number of bits, which is known while the program is recorded.
  int width(SourceLocation here = SourceLocation::current()) const {
    return detail::width(value, here);
  }

  /// A constant with this scalar's kind and width.
  Scalar like(Arg literal) const {
    return Scalar(detail::constantLike(value, literal));
  }

private:
  // Every kind has every operator, and so has every pair of kinds. A wrong use
  // converts an operand to one of these, and so gets one sentence from the C++
  // compiler instead of a list of candidates.
  struct Refused : detail::Input {
    template <detail::Operand T>
    Refused(T) {
      static_assert(!kBool, "a Bool is not a number; use select or toFloat");
      static_assert(!kFloat, "a Float has no %, bitwise or logical operators");
      static_assert(!kInteger, "an integer is not a Bool; write n != 0");
    }
  };
  struct Mixed {
    template <detail::OtherKind<K> T>
    Mixed(T) {
      constexpr bool kMixed = T::kKind != K;
      static_assert(!kMixed, "kinds never mix; use toFloat, toInt or asInt");
    }
  };
  template <bool Allowed>
  using ArgIf = std::conditional_t<Allowed, Arg, Refused>;

#define TOPK_DSL_UNARY(function, op)                                           \
  friend Scalar function(ArgIf<detail::takes(detail::Unary::op, K)> a) {       \
    return Scalar(detail::unary(detail::Unary::op, a));                        \
  }
  TOPK_DSL_UNARY(operator-, Negate)
  TOPK_DSL_UNARY(operator~, Not)
  TOPK_DSL_UNARY(abs, Abs)
  TOPK_DSL_UNARY(leadingZeros, LeadingZeros)
#undef TOPK_DSL_UNARY
  friend Scalar operator!(ArgIf<kBool> a) {
    return Scalar(detail::unary(detail::Unary::Not, a));
  }

#define TOPK_DSL_BINARY_IF(function, op, allowed)                              \
  friend Scalar function(ArgIf<allowed> a, Arg b) {                            \
    return Scalar(detail::binary(detail::Binary::op, a, b));                   \
  }                                                                            \
  friend Scalar function(const Scalar &a, Mixed) { return a; }
#define TOPK_DSL_BINARY(function, op)                                          \
  TOPK_DSL_BINARY_IF(function, op, detail::takes(detail::Binary::op, K))
  TOPK_DSL_BINARY(operator+, Add)
  TOPK_DSL_BINARY(operator-, Sub)
  TOPK_DSL_BINARY(operator*, Mul)
  TOPK_DSL_BINARY(operator/, Div)
  TOPK_DSL_BINARY(operator%, Rem)
  TOPK_DSL_BINARY(operator&, And)
  TOPK_DSL_BINARY(operator|, Or)
  TOPK_DSL_BINARY(operator^, Xor)
  TOPK_DSL_BINARY(operator<<, Shl)
  TOPK_DSL_BINARY(operator>>, Shr)
  TOPK_DSL_BINARY(min, Min)
  TOPK_DSL_BINARY(max, Max)
  TOPK_DSL_BINARY_IF(operator&&, And, kBool)
  TOPK_DSL_BINARY_IF(operator||, Or, kBool)
#undef TOPK_DSL_BINARY
#undef TOPK_DSL_BINARY_IF

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define TOPK_DSL_ASSIGNMENT(symbol)                                            \
  friend Scalar &operator symbol## = (Scalar & a, Arg b) {                     \
    return a = Arg(a, b.here) symbol b;                                        \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  TOPK_DSL_ASSIGNMENT(+)
  TOPK_DSL_ASSIGNMENT(-)
  TOPK_DSL_ASSIGNMENT(*)
  TOPK_DSL_ASSIGNMENT(/)
  TOPK_DSL_ASSIGNMENT(%)
  TOPK_DSL_ASSIGNMENT(&)
  TOPK_DSL_ASSIGNMENT(|)
  TOPK_DSL_ASSIGNMENT(^)
  TOPK_DSL_ASSIGNMENT(<<)
  TOPK_DSL_ASSIGNMENT(>>)
#undef TOPK_DSL_ASSIGNMENT

#define TOPK_DSL_COMPARISON(function, op)                                      \
  friend BoolForSelectOrWhen function(Arg a, Arg b) {                          \
    return BoolForSelectOrWhen(detail::compare(detail::Comparison::op, a, b)); \
  }                                                                            \
  friend BoolForSelectOrWhen function(const Scalar &, Mixed) { return false; }
  TOPK_DSL_COMPARISON(operator==, Eq)
  TOPK_DSL_COMPARISON(operator!=, Ne)
  TOPK_DSL_COMPARISON(operator<, Lt)
  TOPK_DSL_COMPARISON(operator<=, Le)
  TOPK_DSL_COMPARISON(operator>, Gt)
  TOPK_DSL_COMPARISON(operator>=, Ge)
#undef TOPK_DSL_COMPARISON

  detail::Variable value;
};

/// `a` if `test` holds, and otherwise `b`: the kernel's `?:`. Both are
/// computed. Each is a scalar or a literal, and they have one kind.
template <detail::Operand A, detail::Operand B>
Scalar<detail::commonKind<A, B>()> select(Bool::Arg test, A a, B b) {
  using Result = Scalar<detail::commonKind<A, B>()>;
  using Arg = typename Result::Arg;
  return Result(detail::select(test, Arg(a, test.here), Arg(b, test.here)));
}

/// The value in that many bits: an integer is sign-extended or truncated, and a
/// float is widened or rounded.
inline Int int32(Int::Arg value) {
  return Int(detail::convert(value, ElementType::I32));
}
inline Int int64(Int::Arg value) {
  return Int(detail::convert(value, ElementType::I64));
}
inline Float float32(Float::Arg value) {
  return Float(detail::convert(value, ElementType::F32));
}

/// The float of the given type that is nearest to a scalar of any kind. A
/// 16-bit one is the nearest to the nearest of 32 bits.
template <detail::Operand T>
Float toFloat(T value, ElementType type = ElementType::F32,
              SourceLocation here = SourceLocation::current()) {
  using Arg = typename Scalar<detail::kindOf<T>()>::Arg;
  return Float(detail::toFloat(Arg(value, here), type));
}

/// A float as a 32-bit integer: clamps it to [low, high], and rounds toward
/// zero. NaN gives `low`.
inline Int toInt(Float::Arg value, int32_t low = INT32_MIN,
                 int32_t high = INT32_MAX) {
  return Int(detail::truncate(value, low, high));
}

/// Extends with zeros, or truncates, to 16, 32, 64 or 128 bits.
inline UInt resize(UInt::Arg value, int width) {
  return UInt(detail::resize(value, width));
}

/// The same bits as a scalar of another kind. `floatFromBits` takes 32 or 64.
inline Int asInt(UInt::Arg value) {
  return Int(detail::unary(detail::Unary::Reinterpret, value));
}
inline UInt asUInt(Int::Arg value) {
  return UInt(detail::unary(detail::Unary::Reinterpret, value));
}
inline UInt bitsOf(Float::Arg value) {
  return UInt(detail::unary(detail::Unary::ToBits, value));
}
inline Float floatFromBits(UInt::Arg bits) {
  return Float(detail::unary(detail::Unary::FromBits, bits));
}

/// The float of a given type that has these bits, which must be as wide.
inline Float floatFromBits(UInt::Arg bits, ElementType type) {
  return Float(detail::fromBits(bits, type));
}

/// `a * b + c`, rounded once. Nothing else is ever fused.
inline Float fma(Float::Arg a, Float::Arg b, Float::Arg c) {
  return Float(detail::fma(a, b, c));
}

/// An unsigned integer that rises with the score, and is as wide. `best` takes
/// the lowest keys, so `~key(...)` puts the highest score first. The two zeros
/// share a key. So do all NaNs, at the end of the order that `nan` names.
inline UInt key(Float::Arg score, NanOrder nan) {
  return UInt(detail::key(score, nan));
}

/// The same for a signed integer. An unsigned one is its own key.
inline UInt keyOfInt(Int::Arg score) {
  UInt bits = asUInt(score);
  return bits ^ (uint64_t{1} << (bits.width() - 1));
}

/// The inverse of `key`: a score of the given type that has this key.
inline Float scoreOf(UInt::Arg key, ElementType type = ElementType::F32) {
  return Float(detail::scoreOf(key, type));
}

/// The bits that `rank` adds below a key.
inline constexpr int kIndexBits = 31;

/// Joins a key of up to 64 bits and an index into one integer, which orders
/// entries by key and then by index. No two entries have the same rank.
inline UInt rank(UInt::Arg key, Int::Arg index, Ties ties) {
  return UInt(detail::rank(key, index, ties));
}

} // namespace topk::dsl

#endif // TOPK_DSL_SCALAR_H
