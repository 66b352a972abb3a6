// Arguments that several programs declare alike.

#ifndef TOPK_LIB_PROGRAMS_ARGUMENTS_H
#define TOPK_LIB_PROGRAMS_ARGUMENTS_H

#include "Options.h"
#include "topk/DSL/DSL.h"
#include "topk/Programs/SelectOptions.h"

namespace topk::programs {

/// The layout of a program's scores, which the option `strided` relaxes.
inline dsl::Layout scoresLayout(const Options &options,
                                Extent columns = kAnyExtent) {
  return {.columns = std::move(columns), .strided = options.flag("strided")};
}

/// Declares a parameter as its option says, and gives the row's value: absent,
/// a "scalar", or a column of the given type.
template <typename T>
T rowParameter(const Options &options, const std::string &name,
               typename T::Arg absent, dsl::Here here = dsl::Here::current()) {
  constexpr bool kFloat = std::is_same_v<T, dsl::Float>;
  auto widen = [](typename T::Arg value) {
    if constexpr (kFloat)
      return dsl::float32(value);
    else
      return dsl::int64(value);
  };
  if (!options.has(name))
    return widen(absent);
  if (options.is(name, "scalar"))
    return dsl::argument<T>(name, kFloat ? ElementType::F32 : ElementType::I64,
                            here);
  dsl::Matrix<T> column(
      name, kFloat ? options.floatType(name) : options.integerType(name),
      {.columns = 1}, here);
  return widen(column.at(dsl::row(), 0, 0));
}

inline Order readOrder(const Options &options) {
  return static_cast<Order>(options.choice("order", {"any", "index", "value"}));
}

/// `start + length`, in 64 bits. A sum that wraps gives 0 or the highest.
inline dsl::Int saturatingEnd(dsl::Int start, dsl::Int length) {
  dsl::Int end = start + length;
  dsl::Bool wrapped = ((start ^ end) & (length ^ end)) < 0;
  return select(wrapped, select(length < 0, end.like(0), INT64_MAX), end);
}

/// A trace, if the option `trace` asks for one.
class OptionalTrace {
public:
  explicit OptionalTrace(const Options &options) {
    if (options.flag("trace"))
      trace.emplace();
  }

  void note(int32_t label) const {
    if (trace)
      trace->note(label);
  }

private:
  std::optional<dsl::Trace> trace;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_ARGUMENTS_H
