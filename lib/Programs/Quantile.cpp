// A row's quantiles: for each, the two entries around its position in the
// row's order, and a value between them.

#include "Arguments.h"
#include "Library.h"
#include "OrderStatistics/Definition.h"
#include "OrderStatistics/Queries.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// The column of the first of some entries, or of the last; -1 if there is
/// none.
static Int findColumn(Set<Float> entries, bool last) {
  if (last)
    return max(maximum(entries.map([](Entry<Float> e) { return e.index; })),
               -1);
  return asInt(
      minimum(entries.map([](Entry<Float> e) { return asUInt(e.index); })));
}

static ElementType chooseResultType(const Options &options,
                                    ElementType scoreType, bool interpolates) {
  ElementType usual =
      interpolates && !isFloat(scoreType) ? ElementType::F64 : scoreType;
  if (!options.has("values") || options.type("values") == usual)
    return usual;
  if (!interpolates)
    options.refuse(
        "values",
        "must be the type of scores, since the method does not interpolate");
  return options.floatType("values");
}

namespace {
/// The columns of the two entries that make a quantile, and its `Position`.
struct Ends {
  Int lower, upper;
  Float weight, slope;
};

/// The outputs that tell where each quantile lies, if the options ask for them.
class EndsOutputs {
public:
  EndsOutputs(const Options &options, const Layout &layout)
      : indexType(options.indexType("indices")),
        shareType(options.floatType("derivatives")) {
    if (options.has("indices"))
      lower.emplace("indices", indexType, layout);
    if (!options.has("derivatives"))
      return;
    upper.emplace("next_indices", indexType, layout);
    weights.emplace("weights", shareType, layout);
    slopes.emplace("slopes", shareType, layout);
  }

  /// `write` is as in `Queries::answer`.
  void fill(auto write, const std::function<Ends(Located)> &endsOf) const {
    auto writeColumn = [&](const Matrix<Int> &matrix, Int Ends::*column) {
      write(matrix, [&](Located found) {
        return widenFor(indexType, endsOf(found).*column);
      });
    };
    auto writeShare = [&](const Matrix<Float> &matrix, Float Ends::*share) {
      write(matrix, [&](Located found) {
        return toFloat(endsOf(found).*share, valueType(shareType));
      });
    };
    if (lower)
      writeColumn(*lower, &Ends::lower);
    if (!upper)
      return;
    writeColumn(*upper, &Ends::upper);
    writeShare(*weights, &Ends::weight);
    writeShare(*slopes, &Ends::slope);
  }

private:
  ElementType indexType, shareType;
  std::optional<Matrix<Int>> lower, upper;
  std::optional<Matrix<Float>> weights, slopes;
};
} // namespace

void programs::quantile(const Options &options) {
  ElementType type = options.type("scores");
  ScoreType meaning(type);
  QuantileDefinition definition(options, type);
  bool interpolates = definition.interpolates(),
       skipsNan = options.flag("skip_nan");
  ElementType resultType = chooseResultType(options, type, interpolates);
  ScoreMatrix scores("scores", type, scoresLayout(options, "n"));
  Queries qs(options, "q", ElementType::F64, scores);
  ScoreMatrix values("values", resultType, qs.results());
  EndsOutputs endsOutputs(options, qs.results());
  OptionalTrace trace(options);

  // NaN comes last in the order, so skipping it only leaves fewer places. A row
  // of nothing else keeps one.
  Set<Float> all = scores.load(row()).entries;
  Set<Float> nans = all.filter([](Entry<Float> e) { return isnan(e.score); });
  Int n = scores.columns();
  if (skipsNan && isFloat(type))
    n = max(n - count(nans), min(n, 1));
  auto keyOf = [&](Entry<Float> e) {
    return meaning.toKey(e.score, NanOrder::High);
  };
  auto locate = [&](Int slot) { return definition.locate(qs.at(slot), n); };
  auto placeOf = [&](Int slot) { return locate(slot).place; };

  auto scoreAt = [&](Int column) {
    return scores.at(row(), column, meaning.missing());
  };
  auto valueOf = [&](const Ends &ends) {
    if (!interpolates)
      return scoreAt(ends.lower);
    Float value = definition.interpolate(meaning.toDouble(scoreAt(ends.lower)),
                                         meaning.toDouble(scoreAt(ends.upper)),
                                         ends.weight);
    return toFloat(select(ends.lower < 0, NAN, value), valueType(resultType));
  };

  trace.followSelections();
  qs.answer({all, keyOf, Ties::Low, placeOf}, [&](auto write) {
    // A NaN that is kept is every quantile of its row. Looking for it after the
    // selections lets it share their read.
    Int nan = skipsNan || !isFloat(type)
                  ? int32(-1)
                  : findColumn(nans, /*last=*/definition.followsTorch());
    auto endsOf = [&](Located found) -> Ends {
      auto [place, weight, slope] = locate(found.slot);
      Int lower = select(nan < 0 || place < 0, found.column, nan);
      Bool isBetween = weight > 0 && nan < 0;
      return {lower,
              interpolates ? select(isBetween, found.next, lower) : lower,
              select(isBetween, weight, 0), select(isBetween, slope, 0)};
    };
    write(values, [&](Located found) { return valueOf(endsOf(found)); });
    endsOutputs.fill(write, endsOf);
  });
}
