// Routes a token to its experts: the best of those in the best groups.

#include "Descending.h"
#include "Groups.h"
#include "Library.h"
#include "Router.h"

#include <cfloat>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

using Scores = Set<Float>;
using Score = Entry<Float>;
using Index = Entry<Int>;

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

/// The k best experts of the best groups, best first.
static Table<Int> chooseExperts(const Router &r, Scores all,
                                const Activation &activate) {
  // Scores rise with logits, so without a bias on them the logits give the
  // exact order.
  bool byScore = r.isBiased && !r.hasBiasOnLogits;
  auto meritOf = [&](Score e) {
    return lowestIfNan(byScore ? activate(e.score) + r.biasAt(e.index)
                               : e.score);
  };
  auto orderOf = [&](Score e) {
    return byScore ? keyWithLogit(e, lowestIfNan(r.logitAt(e.index)))
                   : keyOf(e);
  };
  Table<Float> merits = tabulate(all.map(meritOf), r.experts);
  Scores pool =
      range(r.experts).map([&](Index e) { return merits.at(e.index); });
  if (int size = r.experts / r.groups; r.keptGroups < r.groups) {
    Table<Int> places = placeGroups(all, pool, r.groups, size, r.isBiased);
    pool = pool.filter([&](Score e) {
      return places.at(asInt(asUInt(e.index) / size)) < r.keptGroups;
    });
  }
  r.trace.followSelections();
  return ranking(pool, r.k, r.k, orderOf).indices;
}

void programs::route(const Options &options) {
  Router r(options);
  // Reading by index tells the compiler that the row's length is a constant.
  Scores all =
      range(r.experts).map([&](Index e) { return r.logitAt(e.index); });
  Activation activate = makeScores(r.scoring, all);
  Table<Int> winners = chooseExperts(r, all, activate);

  Set<Int> slots = range(r.k + r.sharedExperts);
  r.ids.store(slots.map([&](Index e) {
    Int id =
        select(r.isPadding, -1, winners.at(e.index, r.experts + e.index - r.k));
    return options.is("ids", "i64") ? int64(id) : id;
  }));
  if (r.sources)
    r.sources->store(
        slots.map([&](Index e) { return e.index * r.logits.rows() + row(); }));

  Scores chosen = range(r.k).map(
      [&](Index e) { return lowestIfNan(r.logitAt(winners.at(e.index))); });
  Activation weigh = r.renormalizes && !r.epsilon
                         ? makeProportional(r.scoring, chosen)
                         : activate;
  Table<Float> terms =
      tabulate(chosen.map([&](Score e) { return weigh(e.score); }), r.k);
  Float total = r.renormalizes ? sumInOrder(terms, r.k) : float32(1);
  if (r.epsilon)
    total += max(*r.epsilon, FLT_MIN);
  r.weights.store(slots.map([&](Index e) {
    Float weight = terms.at(e.index) / total * r.scale;
    if (r.sharedWeight)
      weight = select(e.index < r.k, weight, *r.sharedWeight);
    return select(r.isPadding, 0, weight);
  }));
}
