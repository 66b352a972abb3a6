// Routes a token to its experts: the best of those in the best groups.

#include "Arguments.h"
#include "Descending.h"
#include "Groups.h"
#include "Library.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

using Scores = Set<Float>;
using Score = Entry<Float>;
using Index = Entry<Int>;
using Activation = std::function<Float(Float)>;

static Float lowestIfNan(Float x) {
  return select(x > -INFINITY, x, -INFINITY);
}

/// `x - peak`, but 0 if both are the same infinity.
static Float below(Float x, Float peak) {
  return select(x == peak, 0, x - peak);
}

static Float logistic(Float x) { return 1 / (1 + exp(-x)); }

static Activation makeSoftmax(Scores all) {
  Scores numbers = all.map([](Score e) { return lowestIfNan(e.score); });
  Float peak = peakOf(numbers);
  auto weightOf = [&](Score e) {
    return resize(asUInt(toWeight(exp(below(e.score, peak)))), 64);
  };
  Float total = toFloat(sum(numbers.map(weightOf))) * (1.0 / kUnitWeight);
  return [=](Float x) { return exp(below(x, peak)) / total; };
}

/// Gives terms in proportion to the scores of the chosen logits. The highest
/// term is never near 0, even where all of the scores themselves underflow.
static Activation makeProportional(Scores chosen, bool isSigmoid) {
  Float peak = peakOf(chosen);
  if (!isSigmoid)
    return [=](Float x) { return exp(below(x, peak)); };
  // Below this, a float32 sigmoid equals e^x, so a shift scales all terms
  // alike.
  constexpr double kTail = -17;
  return [=](Float x) {
    return logistic(select(peak < kTail, below(x, peak) + kTail, x));
  };
}

static Float sumInOrder(Table<Float> terms, int size) {
  Float total = float32(0);
  for (int i = 0; i < size; ++i)
    total = total + terms.at(i);
  return total;
}

/// Orders by merit, best first, and equal merits by logit. Merits that differ
/// in exact arithmetic often round to one float, as where the sigmoid is flat.
static UInt keyWithLogit(Score merit, Float logit) {
  return resize(keyOf(merit), 64) << 32 | keyOf({logit, merit.index});
}

/// For each group, how many others are better.
static Table<Int> placeGroups(Scores logits, Scores merits, int groups,
                              int size, bool isBiased) {
  Scores peaks =
      segments(logits.map([](Score e) { return lowestIfNan(e.score); }), 0,
               groups * size, size, -INFINITY,
               [](Float a, Float b) { return max(a, b); });
  if (!isBiased)
    return placesOf(peaks.map(keyOf), groups);
  Table<Float> peakOfGroup = tabulate(peaks, groups);
  Scores sums = size > 1 ? sumTopTwo(merits, groups, size) : merits;
  return placesOf(sums.map([&](Score e) {
    return keyWithLogit(e, peakOfGroup.at(e.index));
  }),
                  groups);
}

void programs::route(const Options &options) {
  int experts = options.integer("experts", 1, 8192);
  int groups = options.integer("groups", 1, std::min(experts, 1024), 1);
  if (experts % groups != 0)
    options.refuse("groups", "must divide the experts");
  int kept = options.integer("kept_groups", 1, groups, groups);
  int k = options.integer("k", 1, std::min(experts / groups * kept, 1024));
  Matrix<Float> logits("logits", options.floatType("logits"),
                       scoresLayout(options, experts));
  std::optional<Matrix<Float>> bias;
  if (options.has("bias"))
    bias.emplace("bias", options.floatType("bias"),
                 Layout{1, experts, options.flag("strided")});
  Float scale = argument<Float>("scale", ElementType::F32);
  Matrix<Float> weights("weights", ElementType::F32, {.columns = k});
  Matrix<Int> ids("ids", ElementType::I32, {.columns = k});
  OptionalTrace trace(options);
  bool isSigmoid = options.flag("sigmoid");
  bool renormalizes = options.flag("renormalize");

  // Reading by index tells the compiler that the row's length is a constant.
  auto logitAt = [&](Int id) { return float32(logits.at(row(), id, 0)); };
  Scores all = range(experts).map([&](Index e) { return logitAt(e.index); });
  Activation activate = isSigmoid ? logistic : makeSoftmax(all);
  // Scores rise with logits, so without a bias the logits give the exact order.
  auto meritOf = [&](Score e) {
    return lowestIfNan(
        bias ? activate(e.score) + float32(bias->at(0, e.index, 0)) : e.score);
  };
  auto orderOf = [&](Score e) {
    return bias ? keyWithLogit(e, lowestIfNan(logitAt(e.index))) : keyOf(e);
  };
  Table<Float> merits = tabulate(all.map(meritOf), experts);
  Scores pool = range(experts).map([&](Index e) { return merits.at(e.index); });
  if (int size = experts / groups; kept < groups) {
    Table<Int> places = placeGroups(all, pool, groups, size, bool(bias));
    pool = pool.filter([&](Score e) {
      return places.at(asInt(asUInt(e.index) / size)) < kept;
    });
  }

  trace.followSelections();
  Table<Int> winners = ranking(pool, k, k, orderOf).indices;
  Set<Int> chosenIds =
      range(k).map([&](Index e) { return winners.at(e.index); });
  ids.store(chosenIds);
  Scores chosen =
      chosenIds.map([&](Index e) { return lowestIfNan(logitAt(e.score)); });
  Activation weigh =
      renormalizes ? makeProportional(chosen, isSigmoid) : activate;
  Table<Float> terms =
      tabulate(chosen.map([&](Score e) { return weigh(e.score); }), k);
  Float total = renormalizes ? sumInOrder(terms, k) : float32(1);
  weights.store(
      range(k).map([&](Index e) { return terms.at(e.index) / total * scale; }));
}
