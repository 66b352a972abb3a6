// Routes a token to its experts: the best of those in the best groups.

#include "Arguments.h"
#include "Descending.h"
#include "Groups.h"
#include "Library.h"
#include "Weights.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

using Scores = Set<Float>;
using Score = Entry<Float>;
using Index = Entry<Int>;
using Activation = std::function<Float(Float)>;

static Float sigmoid(Float x) { return 1 / (1 + exp(-x)); }

static Activation makeSoftmax(Scores all) {
  Float peak = peakOf(all);
  auto weightOf = [&](Score e) { return toWeight(exp(e.score - peak), 0.5); };
  Float total = toFloat(sum(all.map(weightOf))) * (1.0 / kUnitWeight);
  return [=](Float x) { return exp(x - peak) / total; };
}

static Float sumInOrder(Table<Float> terms, int size) {
  Float total = float32(0);
  for (int i = 0; i < size; ++i)
    total = total + terms.at(i);
  return total;
}

static Scores keepBestGroups(Scores all, int groups, int size, int kept,
                             bool byTopTwo) {
  auto higher = [](Float a, Float b) { return max(a, b); };
  Scores scores = byTopTwo && size > 1 ? sumTopTwo(all, groups, size)
                                       : segments(all, 0, groups * size, size,
                                                  -INFINITY, higher);
  Table<Int> places = placesOf(scores, groups);
  return all.filter(
      [&](Score e) { return places.at(asInt(asUInt(e.index) / size)) < kept; });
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

  // Reading by index tells the compiler that the row's length is a constant.
  auto logitOf = [&](Index e) { return float32(logits.at(row(), e.score, 0)); };
  Scores all = range(experts).map(logitOf);
  Activation activate = options.flag("sigmoid") ? sigmoid : makeSoftmax(all);
  auto steered = [&](Score e) {
    Float score = activate(e.score);
    return max(bias ? score + float32(bias->at(0, e.index, 0)) : score,
               -INFINITY);
  };
  Table<Float> choices = tabulate(all.map(steered), experts);
  Scores pool =
      range(experts).map([&](Index e) { return choices.at(e.index); });
  if (kept < groups)
    pool = keepBestGroups(pool, groups, experts / groups, kept, bool(bias));

  auto finish = [&](Scores candidates, int32_t path) {
    trace.note(path);
    Table<Int> winners = ranking(candidates, k, k, keyOf).indices;
    Set<Int> chosen =
        range(k).map([&](Index e) { return winners.at(e.index); });
    auto scoreOf = [&](Index e) { return activate(logitOf(e)); };
    ids.store(chosen);
    Table<Float> scores = tabulate(chosen.map(scoreOf), k);
    Float total =
        options.flag("renormalize") ? sumInOrder(scores, k) : float32(1);
    weights.store(chosen.map(
        [&](Index e) { return scores.at(e.index) / total * scale; }));
  };
  Float bar = estimate(pool, k - 1).threshold;
  auto reaches = [&](Score e) { return e.score >= bar; };
  // Small buffers let more rows share a multiprocessor.
  Scores close = compact(pool.filter(reaches), 8 * k);
  when(
      count(close) >= k, [&] { finish(close, 1); },
      [&] { finish(compact(pool, k), 2); });
}
