// The calls of Scalar.h and Math.h.

#include "Calls.h"
#include "topk/DSL/Embedding.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::python;

static void defineOperators(Calls &calls) {
  using enum detail::Unary;
  for (auto [name, op] : {std::pair("negate", Negate),
                          {"invert", Not},
                          {"abs", Abs},
                          {"leading_zeros", LeadingZeros}})
    calls.define(name, [name, op](const Given &a) {
      Kind kind = a.kind();
      if (!detail::takes(op, kind))
        report("wrong_operand", name, spell(kind));
      return Recorded{detail::unary(op, a.toInput(kind)), kind};
    });

  using enum detail::Binary;
  for (auto [name, op] : {std::pair("add", Add),
                          {"subtract", Sub},
                          {"multiply", Mul},
                          {"divide", Div},
                          {"remainder", Rem},
                          {"bitwise_and", And},
                          {"bitwise_or", Or},
                          {"bitwise_xor", Xor},
                          {"shift_left", Shl},
                          {"shift_right", Shr},
                          {"min", Min},
                          {"max", Max}})
    calls.define(name, [name, op](const Given &a, const Given &b) {
      Kind kind = findCommonKind(a, b);
      if (!detail::takes(op, kind))
        report("wrong_operand", name, spell(kind));
      return Recorded{detail::binary(op, a.toInput(kind), b.toInput(kind)),
                      kind};
    });

  using enum detail::Comparison;
  for (auto [name, op] : {std::pair("eq", Eq),
                          {"ne", Ne},
                          {"lt", Lt},
                          {"le", Le},
                          {"gt", Gt},
                          {"ge", Ge}})
    calls.define(name, [op](const Given &a, const Given &b) {
      Kind kind = findCommonKind(a, b);
      return Bool(detail::compare(op, a.toInput(kind), b.toInput(kind)));
    });

  calls.define("select", [](Bool::Arg test, const Given &a, const Given &b) {
    Kind kind = findCommonKind(a, b);
    return Recorded{detail::select(test, a.toInput(kind), b.toInput(kind)),
                    kind};
  });
  calls.define(
      "clamp", [](const Given &x, const Given &low, const Given &high) {
        return withNumberType(x.kind(), [&]<typename T>(std::type_identity<T>) {
          return toPython(dsl::clamp<T>(x, low, high));
        });
      });
}

static void defineConversions(Calls &calls) {
  calls.define("Bool", [](Bool x) { return x; });
  calls.define("Int", [](Int x) { return x; });
  calls.define("UInt", [](UInt x) { return x; });
  calls.define("Float", [](Float x) { return x; });
  calls.define("like", [](const Given &like, const Given &literal) {
    Kind kind = like.kind();
    return Recorded{detail::constantLike(detail::literal(like.toInput(kind)),
                                         literal.toInput(kind)),
                    kind};
  });
  calls.define("format_of", [](const Given &x) -> py::object {
    auto [width, isBFloat16] =
        detail::formatOf(detail::literal(x.toInput(x.kind())));
    return py::make_tuple(width, isBFloat16);
  });

  calls.define("int32", dsl::int32);
  calls.define("int64", dsl::int64);
  calls.define("to_float", [](const Given &x, ElementType type) {
    return Float(detail::toFloat(x.toInput(x.kind()), type));
  });
  calls.define("to_int", dsl::toInt);
  calls.define("resize", dsl::resize);
  calls.define("as_int", dsl::asInt);
  calls.define("as_uint", dsl::asUInt);
  calls.define("bits_of", dsl::bitsOf);
  calls.define("float_from_bits", [](UInt::Arg bits, const Given &type) {
    return type.get().is_none() ? floatFromBits(bits)
                                : floatFromBits(bits, type);
  });
  calls.define("key", dsl::key);
  calls.define("key_of_int", dsl::keyOfInt);
  calls.define("score_of", dsl::scoreOf);
  calls.define("rank", dsl::rank);
  calls.define("to_weight", dsl::toWeight);
}

static void defineMath(Calls &calls) {
  for (auto [name, function] : {std::pair("isnan", &dsl::isnan),
                                {"isinf", dsl::isinf},
                                {"isfinite", dsl::isfinite}})
    calls.define(name, function);
  for (auto [name, function] : {std::pair("rint", &dsl::rint),
                                {"floor", dsl::floor},
                                {"ceil", dsl::ceil},
                                {"trunc", dsl::trunc},
                                {"round", dsl::round},
                                {"reciprocal", dsl::reciprocal},
                                {"exp", dsl::exp},
                                {"expm1", dsl::expm1},
                                {"exp2", dsl::exp2},
                                {"estimate_exp2", dsl::estimateExp2},
                                {"sigmoid", dsl::sigmoid},
                                {"log", dsl::log},
                                {"log2", dsl::log2},
                                {"log10", dsl::log10},
                                {"log1p", dsl::log1p},
                                {"sqrt", dsl::sqrt},
                                {"rsqrt", dsl::rsqrt},
                                {"tanh", dsl::tanh}})
    calls.define(name, function);
  calls.define("floor_div", dsl::floorDiv);
  calls.define("floor_mod", dsl::floorMod);
  calls.define("at_most", dsl::atMost);
  calls.define("copysign", dsl::copysign);
  calls.define("fma", dsl::fma);
  calls.define("pow", dsl::pow);
  calls.define("philox", dsl::philox);
}

void python::defineScalarCalls(Calls &calls) {
  defineOperators(calls);
  defineConversions(calls);
  defineMath(calls);
}
