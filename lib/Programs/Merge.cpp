// The top k of (value, global index) pairs, such as the winners of each shard.

#include "Arguments.h"
#include "Library.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// An integer that rises with the value.
static UInt ascending(Float value, NanOrder nan) { return key(value, nan); }
static UInt ascending(Int value, NanOrder) {
  return asUInt(value) ^ (uint64_t{1} << (value.width() - 1));
}

/// What pads the values of a short row.
template <typename T>
static typename T::Arg worstValue(ElementType type, bool smallest) {
  if constexpr (std::is_same_v<T, Float>)
    return smallest ? INFINITY : -INFINITY;
  else
    return (smallest ? INT64_MAX : INT64_MIN) >> (64 - 8 * byteSize(type));
}

template <typename T>
static void mergeAs(const Options &options, ElementType type) {
  ElementType indexType = options.integerType("indices");
  bool smallest = options.flag("smallest");
  NanOrder nan = options.flag("nan_low") ? NanOrder::Low : NanOrder::High;
  Ties ties = options.flag("ties_high") ? Ties::High : Ties::Low;
  Matrix<T> values("values", type, scoresLayout(options, "n"));
  Matrix<Int> indices("indices", indexType, scoresLayout(options, "n"));
  Matrix<T> outValues("out_values", type, {.columns = "k"});
  Matrix<Int> outIndices("out_indices", indexType, {.columns = "k"});
  OptionalTrace trace(options);

  auto globalOf = [&](Entry<T> e) { return indices.at(row(), e.index, -1); };
  // The value leads, at the very top, and the global index breaks its ties.
  auto keyOf = [&](Entry<T> e) {
    UInt value = ascending(e.score, nan), place = asUInt(globalOf(e));
    int width = 2 * std::max(value.width(), place.width());
    return resize(smallest ? value : ~value, width) << (width - value.width()) |
           resize(ties == Ties::Low ? place : ~place, width)
               << (width - value.width() - place.width());
  };

  Set<T> all = values.load(row()).entries;
  Sink<T> out(all, {{outIndices, globalOf, -1},
                    {outValues, [](Entry<T> e) { return e.score; },
                     worstValue<T>(type, smallest)}});
  if (readOrder(options) == Order::Index)
    out.sortBy([&](Entry<T> e) { return asUInt(globalOf(e)); });
  if (readOrder(options) == Order::Value)
    out.sortBy(keyOf, ties);
  trace.note(1);
  Set<T> pairs =
      compact(all.filter([&](Entry<T> e) { return globalOf(e) >= 0; }));
  out.append(best(pairs, outIndices.columns(), keyOf, ties));
}

void programs::merge(const Options &options) {
  ElementType type = options.type("values");
  isFloat(type) ? mergeAs<Float>(options, type) : mergeAs<Int>(options, type);
}
