// The entries in some places of a row's order.

#include "Arguments.h"
#include "Library.h"
#include "OrderStatistics/Queries.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

void programs::kthEntries(const Options &options) {
  ElementType type = options.type("scores");
  ElementType indexType = options.indexType("indices");
  bool smallest = options.flag("smallest");
  bool skipsNan = options.flag("skip_nan");
  // A NaN that is skipped comes last, where it takes no number's place.
  bool isNanLow = options.flag("nan_low");
  NanOrder nan =
      (skipsNan ? !smallest : isNanLow) ? NanOrder::Low : NanOrder::High;
  Ties ties = options.flag("ties_high") ? Ties::High : Ties::Low;
  ScoreMatrix scores("scores", type, scoresLayout(options, "n"));
  Queries ks(options, "k", ElementType::I64, scores);
  ScoreMatrix values("values", type, ks.results());
  Matrix<Int> indices("indices", indexType, ks.results());
  OptionalTrace trace(options);

  auto keyOf = [&](Entry<Float> e) {
    UInt rising = ScoreType(type).toKey(e.score, nan);
    return smallest ? rising : ~rising;
  };
  auto placeOf = [&](Int slot) {
    Float k = ks.at(slot);
    return select(k >= 1 && k <= toFloat(scores.columns(), ElementType::F64),
                  toInt(k) - 1, -1);
  };
  auto valueOf = [&](Located found) {
    return scores.at(row(), found.column, ScoreType(type).missing());
  };
  auto indexOf = [&](Located found) {
    return skipsNan && isFloat(type)
               ? select(isnan(valueOf(found)), -1, found.column)
               : found.column;
  };
  trace.followSelections();
  ks.answer({scores.load(row()).entries, keyOf, ties, placeOf},
            [&](auto write) {
              write(values, valueOf);
              write(indices, [&](Located found) {
                return widenFor(indexType, indexOf(found));
              });
            });
}
