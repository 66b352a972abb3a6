// The top k of (value, global index) pairs, such as the winners of each shard.

#include "Arguments.h"
#include "Library.h"
#include "ScoreMatrix.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

using Pair = Entry<UInt>;

/// Puts `high` in the upper half of an integer, and `low` in the lower.
static UInt join(UInt high, UInt low) {
  int half = std::max(high.width(), low.width());
  return resize(high, 2 * half) << half | resize(low, 2 * half);
}

void programs::merge(const Options &options) {
  ElementType type = options.type("values");
  ElementType indexType = options.indexType("indices");
  bool smallest = options.flag("smallest");
  NanOrder nan = options.flag("nan_low") ? NanOrder::Low : NanOrder::High;
  Ties ties = options.flag("ties_high") ? Ties::High : Ties::Low;
  ScoreMatrix values("values", type, scoresLayout(options, "n"));
  Matrix<Int> indices("indices", indexType, scoresLayout(options, "n"));
  ScoreMatrix outValues("out_values", type, {.columns = "k"});
  Matrix<Int> outIndices("out_indices",
                         options.choice("out_indices", {"same", "i64"})
                             ? ElementType::I64
                             : indexType,
                         {.columns = "k"});
  OptionalTrace trace(options);

  // A pair travels as one score, so that its index is read only once.
  int valueBits = 8 * byteSize(valueType(type)),
      indexBits = 8 * byteSize(indexType);
  Set<UInt> all = values.load(row()).entries.map([&](Entry<Float> e) {
    return join(bitsOf(e.score), asUInt(indices.at(row(), e.index, -1)));
  });
  auto globalOf = [&](Pair e) { return asInt(resize(e.score, indexBits)); };
  auto valueOf = [&](Pair e) {
    return ScoreType(type).fromBits(
        resize(e.score >> (e.score.width() / 2), valueBits));
  };
  // The global index breaks the ties of the value.
  auto keyOf = [&](Pair e) {
    UInt value = ScoreType(type).toKey(valueOf(e), nan),
         place = asUInt(globalOf(e));
    return join(smallest ? value : ~value, ties == Ties::Low ? place : ~place);
  };

  Sink<UInt> out(all, {{outIndices, globalOf, -1},
                       outValues.asOutput<UInt>(
                           valueOf, ScoreType(type).extreme(!smallest))});
  if (readOrder(options) == Order::Index)
    out.sortBy([&](Pair e) { return asUInt(globalOf(e)); });
  if (readOrder(options) == Order::Value)
    out.sortBy(keyOf, ties);
  trace.followSelections();
  Set<UInt> pairs = all.filter([&](Pair e) { return globalOf(e) >= 0; });
  out.append(best(pairs, outIndices.columns(), keyOf, ties));
}
