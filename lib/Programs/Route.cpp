// Routes a token to its experts: the best of those in the best groups.

#include "Arguments.h"
#include "Library.h"
#include "Weights.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

using Scores = Set<Float>;
using Score = Entry<Float>;
using Index = Entry<Int>;

static UInt keyOf(Score e) { return ~key(e.score, NanOrder::Low); }

static std::function<Float(Float)> makeSoftmax(Scores logits) {
  Scores wide = logits.map([](Score e) { return float32(e.score); });
  Float peak = scoreOf(~minimum(wide.map(keyOf)));
  Int total = sum(
      wide.map([&](Score e) { return toWeight(exp(e.score - peak), 0.5); }));
  Float divisor = toFloat(total) * (1.0 / kUnitWeight);
  return [=](Float x) { return exp(float32(x) - peak) / divisor; };
}

/// The sum of each group's two highest scores, which travel as one integer.
static Scores sumTopTwo(Scores all, int experts, int size) {
  auto pack = [](Float::Arg first, Float::Arg second) {
    return resize(bitsOf(first), 64) << 32 | bitsOf(second);
  };
  auto first = [](UInt two) { return floatFromBits(resize(two >> 32, 32)); };
  auto second = [](UInt two) { return floatFromBits(resize(two, 32)); };
  auto combine = [&](UInt a, UInt b) {
    return pack(max(first(a), first(b)),
                max(min(first(a), first(b)), max(second(a), second(b))));
  };
  return segments(all.map([&](Score e) { return pack(e.score, -INFINITY); }), 0,
                  experts, size, pack(-INFINITY, -INFINITY), combine)
      .map([&](Entry<UInt> e) {
        return max(first(e.score) + second(e.score), -INFINITY);
      });
}

static Scores keepBestGroups(Scores all, int experts, int groups, int kept,
                             bool byTwo) {
  int size = experts / groups;
  Scores scores = byTwo && size > 1
                      ? sumTopTwo(all, experts, size)
                      : segments(all, 0, experts, size, -INFINITY,
                                 [](Float a, Float b) { return max(a, b); });
  Table<Int> isKept = tabulate(
      best(scores, kept, keyOf).map([](Score) { return int32(1); }), groups);
  return all.filter(
      [&](Score e) { return isKept.at(asInt(asUInt(e.index) / size)) != 0; });
}

void programs::route(const Options &options) {
  int experts = options.integer("experts", 1, 8192);
  int groups = options.integer("groups", 1, experts, 1);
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

  Scores row = logits.load(dsl::row()).entries;
  auto activate = !options.flag("sigmoid") ? makeSoftmax(row) : [](Float x) {
    return 1 / (1 + exp(-float32(x)));
  };
  Table<Float> choices = tabulate(row.map([&](Score e) {
    Float steer = bias ? float32(bias->at(0, e.index, 0)) : float32(-0.0);
    return max(activate(e.score) + steer, -INFINITY);
  }),
                                  experts);
  Scores pool =
      range(experts).map([&](Index e) { return choices.at(e.index); });
  if (kept < groups)
    pool = keepBestGroups(pool, experts, groups, kept, bias.has_value());

  auto finish = [&](Scores candidates, int32_t path) {
    trace.note(path);
    Table<Int> winners = ranking(candidates, k, k, keyOf).indices;
    Set<Int> chosen =
        range(k).map([&](Index e) { return winners.at(e.index); });
    ids.store(chosen);
    Table<Float> scores = tabulate(chosen.map([&](Index e) {
      return activate(logits.at(dsl::row(), e.score, 0));
    }),
                                   k);
    Float total = float32(options.flag("renormalize") ? 0 : 1);
    for (int i = 0; i < k && options.flag("renormalize"); ++i)
      total = total + scores.at(i);
    weights.store(chosen.map(
        [&](Index e) { return scores.at(e.index) / total * scale; }));
  };
  Float bar = estimate(pool, k - 1).threshold;
  Scores close = compact(pool.filter([&](Score e) { return e.score >= bar; }));
  when(count(close) >= k, [&] { finish(close, 1); }, [&] { finish(pool, 2); });
}
