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

/// Orders by merit, best first, and equal merits by logit. Merits that differ
/// in exact arithmetic often round to one float, as where the sigmoid is flat.
static UInt keyWithLogit(Score merit, Float logit) {
  return resize(keyOf(merit), 64) << 32 | keyOf({logit, merit.index});
}

/// For each group, how many others are better.
static Table<Int> placeGroups(Scores logits, Scores merits, int groups,
                              int size, bool isBiased) {
  auto higher = [](Float a, Float b) { return max(a, b); };
  Table<Float> peaks = tabulate(
      segments(logits, 0, groups * size, size, -INFINITY, higher), groups);
  if (!isBiased)
    return placesOf(peaks, peaks, groups);
  Scores sums = size > 1 ? sumTopTwo(merits, groups, size) : merits;
  return placesOf(tabulate(sums, groups), peaks, groups);
}

/// The k best experts of the best groups, best first, with their `terms`.
static Ranking<Float> chooseExperts(const Router &r, Scores logits,
                                    const Scorer &scorer, Scores terms) {
  // Scores rise with logits, so without a bias on them the logits give the
  // exact order.
  bool byScore = r.bias && !r.hasBiasOnLogits;
  auto meritOf = [&](Score e) {
    Float logit = r.logitAt(e.index);
    return lowestIfNan(byScore ? scorer.scoreOf(scorer.termOf(logit)) +
                                     r.biasAt(e.index)
                               : logit);
  };
  if (int size = r.experts / r.groups; r.keptGroups < r.groups) {
    Table<Int> places = placeGroups(logits, logits.map(meritOf), r.groups, size,
                                    r.bias.has_value());
    terms = terms.filter([&](Score e) {
      return places.at(asInt(asUInt(e.index) / size)) < r.keptGroups;
    });
  }
  r.trace.followSelections();
  return ranking(terms, r.k, r.k, [&](Score e) {
    Score merit{meritOf(e), e.index};
    return byScore ? keyWithLogit(merit, lowestIfNan(r.logitAt(e.index)))
                   : keyOf(merit);
  });
}

static Float sumInOrder(Table<Float> terms, int size) {
  Float total = terms.at(0);
  for (int i = 1; i < size; ++i)
    total += terms.at(i);
  return total;
}

/// Writes each slot's id, and its share of `total` as its weight.
static void writeSlots(const Router &r, Table<Int> winners, Table<Float> terms,
                       Float total) {
  Set<Int> slots = range(r.k + r.sharedExperts);
  r.ids.store(slots.map([&](Index e) {
    return r.toId(select(r.isPadding, -1,
                         winners.at(e.index, r.experts + e.index - r.k)));
  }));
  r.weights.store(slots.map([&](Index e) {
    Float weight = terms.at(e.index) / total * r.scale;
    if (r.sharedWeight)
      weight = select(e.index < r.k, weight, *r.sharedWeight);
    return select(r.isPadding, 0, weight);
  }));
  if (r.sources)
    r.sources->store(
        slots.map([&](Index e) { return e.index * r.logits.rows() + row(); }));
}

void programs::route(const Options &options) {
  Router r(options);
  // Reading by index tells the compiler that the row's length is a constant.
  Scores logits =
      range(r.experts).map([&](Index e) { return r.logitAt(e.index); });
  Scorer scorer(r.scoring, logits);
  // A winner's term is sooner fetched from a table than computed again.
  Table<Float> terms = tabulate(
      logits.map([&](Score e) { return scorer.termOf(e.score); }), r.experts);
  bool sumsToOne = r.renormalizes && !r.epsilon;
  Ranking<Float> chosen =
      chooseExperts(r, logits, scorer, range(r.experts).map([&](Index e) {
        Float term = scorer.withoutNan(terms.at(e.index));
        return sumsToOne ? term : scorer.scoreOf(term);
      }));

  auto write = [&](Table<Float> terms, Float total) {
    writeSlots(r, chosen.indices, terms, total);
  };
  Float total = r.renormalizes ? sumInOrder(chosen.scores, r.k) : float32(1);
  if (!sumsToOne)
    return write(chosen.scores,
                 r.epsilon ? total + max(*r.epsilon, FLT_MIN) : total);

  // Beside a larger total, a term that has underflowed is negligible.
  constexpr double kLeastTotal = 0x1p-30;
  when(
      total >= kLeastTotal, [&] { write(chosen.scores, total); },
      [&] {
        Table<Float> enlarged =
            tabulate(scorer.enlargeTerms(range(r.k).map([&](Index e) {
              return r.logitAt(chosen.indices.at(e.index));
            })),
                     r.k);
        write(enlarged, sumInOrder(enlarged, r.k));
      });
}
