// Arguments that several programs declare alike.

#ifndef TOPK_LIB_PROGRAMS_ARGUMENTS_H
#define TOPK_LIB_PROGRAMS_ARGUMENTS_H

#include "topk/DSL/DSL.h"
#include "topk/Support/Options.h"
#include "topk/Support/SelectOptions.h"

namespace topk::programs {

/// The layout of a program's scores, which the option `strided` relaxes.
inline dsl::Layout scoresLayout(const Options &options,
                                Extent columns = kAnyExtent) {
  return {.columns = std::move(columns), .strided = options.flag("strided")};
}

/// Where the kernel's row finds its own element of a parameter's column.
struct Owner {
  dsl::Int row = dsl::row();
  /// How many rows the column must have.
  Extent rows = "rows";
};

template <typename T>
T readColumn(const std::string &name, ElementType type, const Owner &owner,
             dsl::SourceLocation here) {
  return dsl::Matrix<T>(name, type, {owner.rows, 1}, here).at(owner.row, 0, 0);
}

// Each of these declares a parameter as its option says, and gives the row's
// value: `absent`, a "scalar", or an element of a column of the given type,
// which is 0 if the owner's row does not exist.

/// As 32 bits. The column may hold integers too.
inline dsl::Float
realParameter(const Options &options, const std::string &name, double absent,
              const Owner &owner = {},
              dsl::SourceLocation here = dsl::SourceLocation::current()) {
  using namespace dsl;
  if (!options.has(name))
    return float32(absent);
  if (options.is(name, "scalar"))
    return argument<Float>(name, ElementType::F32, here);
  ElementType type = options.type(name);
  if (isFloat(type))
    return float32(readColumn<Float>(name, type, owner, here));
  return isUnsigned(type) ? toFloat(readColumn<UInt>(name, type, owner, here))
                          : toFloat(readColumn<Int>(name, type, owner, here));
}

/// An integer modulo 2^64, or 0 if it is absent.
inline dsl::UInt
bitsParameter(const Options &options, const std::string &name,
              const Owner &owner = {},
              dsl::SourceLocation here = dsl::SourceLocation::current()) {
  using namespace dsl;
  if (!options.has(name))
    return resize(0, 64);
  if (options.is(name, "scalar"))
    return argument<UInt>(name, ElementType::I64, here);
  ElementType type = options.integerType(name);
  return isUnsigned(type)
             ? resize(readColumn<UInt>(name, type, owner, here), 64)
             : asUInt(int64(readColumn<Int>(name, type, owner, here)));
}

/// As 64 bits, or 0 if it is absent. One that is too large saturates.
inline dsl::Int
integerParameter(const Options &options, const std::string &name,
                 const Owner &owner = {},
                 dsl::SourceLocation here = dsl::SourceLocation::current()) {
  dsl::UInt bits = bitsParameter(options, name, owner, here);
  return asInt(options.is(name, "u64") ? min(bits, INT64_MAX) : bits);
}

/// As 32 bits, to index a matrix with. All negative ones become -1.
inline dsl::Int
indexParameter(const Options &options, const std::string &name,
               const Owner &owner = {},
               dsl::SourceLocation here = dsl::SourceLocation::current()) {
  return int32(
      clamp(integerParameter(options, name, owner, here), -1, INT32_MAX));
}

/// An index in the width that a matrix of i32 or i64 takes.
inline dsl::Int widenFor(ElementType type, dsl::Int index) {
  return type == ElementType::I64 ? int64(index) : index;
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

  void followSelections() const {
    if (trace)
      trace->followSelections();
  }

private:
  std::optional<dsl::Trace> trace;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_ARGUMENTS_H
