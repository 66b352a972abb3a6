#include "Statistics.h"

#include "Support/StatisticsCall.h"

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;
using enum ElementType;

static void drawQuantileOptions(Words &words, ElementType scoreType,
                                Dice &dice) {
  if (dice.oneIn(3)) {
    words["method"] = dice.pick(
        {"lower", "higher", "nearest", "inverted_cdf", "closest_observation"});
  } else {
    words["method"] =
        dice.pick({"linear", "linear", "linear", "midpoint",
                   "averaged_inverted_cdf", "interpolated_inverted_cdf",
                   "hazen", "weibull", "median_unbiased", "normal_unbiased"});
    if (dice.oneIn(3))
      words["values"] = spell(scoreType == F64 ? F64 : dice.pick({F32, F64}));
  }
  if (dice.oneIn(3))
    words["convention"] = "torch";
  if (dice.oneIn(2))
    words["derivatives"] = spell(dice.pick({F32, F64}));
}

void fuzz::drawStatisticsOptions(ProgramName &program,
                                 const SelectOptions &like, Dice &dice) {
  Words &words = program.options;
  bool isKth = program.program == "kth", hasScalars = dice.oneIn(2);
  if (isKth) {
    words["k"] = hasScalars ? "scalar" : spell(dice.pick({I32, I64, U16, U64}));
    setFlag(words, "smallest", !like.largest);
    setFlag(words, "ties_high", like.ties == Ties::High);
    setFlag(words, "nan_low", like.nan == NanOrder::Low);
  } else {
    words["q"] = hasScalars ? "scalar" : spell(dice.pick({F64, F32, F16}));
    drawQuantileOptions(words, like.scoreType, dice);
  }
  // Each query of a pass adds to the time that compiling takes.
  if (hasScalars || !dice.oneIn(5))
    words["count"] = std::to_string(dice.pick({1, 1, 1, 1, 1, 1, 2, 2, 5, 7}));
  if (isKth || !dice.oneIn(4))
    words["indices"] = spell(like.indexType);
  setFlag(words, "skip_nan", dice.oneIn(3));
  setFlag(words, "sorted", dice.oneIn(10));
}

static int64_t drawPlace(int32_t columns, Dice &dice) {
  int32_t few = dice.scaleFree(0, columns);
  if (dice.oneIn(8))
    return dice.pick<int64_t>(
        {0, -1, INT32_MAX, INT32_MIN, INT64_MAX, (int64_t{1} << 32) + 1});
  return dice.pick(
      {few, columns + 1 - few, dice.between(0, columns), columns / 2});
}

static double drawShare(int32_t columns, Dice &dice) {
  if (dice.oneIn(8))
    return drawOddReal(dice);
  // On a place or half-way to the next, a method's rounding decides.
  double onGrid = dice.between(0, 2 * columns) / (2.0 * dice.near(columns));
  double tail = std::exp2(-dice.between(1, 12));
  return dice.pick({0.5, drawUniform(dice), onGrid, tail, 1 - tail});
}

void fuzz::drawStatistics(Call &call, Dice &dice) {
  auto columns = static_cast<int32_t>(call.rows.front().size());
  bool isKth = call.program.program == "kth";
  std::string name = isKth ? "k" : "q";
  call.k = call.has("count") ? call.integerOption("count") : dice.between(0, 9);
  if (call.program.options.at(name) == "scalar") {
    for (int32_t slot = 0; slot < call.k; ++slot) {
      auto &scalar = call.scalars[name + std::to_string(slot)];
      if (isKth)
        scalar = drawPlace(columns, dice);
      else
        scalar = drawShare(columns, dice);
    }
  } else {
    std::vector<Row> &rows = call.inputs[name].rows;
    rows.resize(dice.pick({1, call.batch(), dice.between(1, 5)}), Row(call.k));
    for (Row &row : rows)
      for (Bits &query : row)
        query = isKth
                    ? drawPlace(columns, dice)
                    : encodeScore(call.typeOf(name), drawShare(columns, dice));
  }
  if (call.has("sorted"))
    sortInput(call);
}
