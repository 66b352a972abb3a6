// The top k of (value, global index) pairs, such as the winners of each shard.

#include "Arguments.h"
#include "Library.h"
#include "ScoreMatrix.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

using Pair = Entry<Float>;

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

  auto globalOf = [&](Pair e) { return indices.at(row(), e.index, -1); };
  // The value leads, at the very top, and the global index breaks its ties.
  auto keyOf = [&](Pair e) {
    UInt value = ScoreType(type).toKey(e.score, nan),
         place = asUInt(globalOf(e));
    int width = 2 * std::max(value.width(), place.width());
    return resize(smallest ? value : ~value, width) << (width - value.width()) |
           resize(ties == Ties::Low ? place : ~place, width)
               << (width - value.width() - place.width());
  };

  Set<Float> all = values.load(row()).entries;
  Sink<Float> out(
      all, {{outIndices, globalOf, -1},
            outValues.asOutput<Float>([](Pair e) { return e.score; },
                                      ScoreType(type).extreme(!smallest))});
  if (readOrder(options) == Order::Index)
    out.sortBy([&](Pair e) { return asUInt(globalOf(e)); });
  if (readOrder(options) == Order::Value)
    out.sortBy(keyOf, ties);
  trace.followSelections();
  Set<Float> pairs = all.filter([&](Pair e) { return globalOf(e) >= 0; });
  out.append(best(pairs, outIndices.columns(), keyOf, ties));
}
