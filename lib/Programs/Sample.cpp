// An engine's sampling step. A row takes one of three ways, by its settings,
// and each starts with one read that is usually also its last.

#include "Library.h"
#include "Sampling/Nucleus.h"
#include "Sampling/Survey.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

static void drawFromAll(const Sampler &s) {
  Answer answer(s, Path::NoFilter);
  Pool all = s.processor.capped();
  if (s.needsKeptSet())
    return answer.draw(all, isUnmasked);
  answer.write(Heat(s.makeRace(), all, std::nullopt).first().id());
}

/// Applies top-p and min-p to the tokens of `pool` that `topK` keeps, and
/// draws.
static void cutAndDraw(const Answer &answer, const Filters &filters,
                       const Pool &pool, const Cut &topK,
                       const std::function<UInt(Logit)> &order) {
  Cut both(min(topK.last, filters.cutByMass(pool.filter(topK), order).last),
           /*keepsTies=*/false);
  answer.draw(pool, [&](Token t) { return both(t) && filters.passesMinP(t); });
}

/// A ranking of this many tokens is quick, and holds most requests' top-k.
constexpr int kFew = 128;

static void drawFromFew(const Sampler &s) {
  const Request &request = s.request;
  auto [answer, few] = Answer::withRanking(s, Path::FewTokens, request.k, kFew);
  std::optional<Float> total;
  if (request.hasTopP && request.convention == Convention::Sglang)
    total = softmaxOf(s.processor.processed(), request.coldness).total;
  cutAndDraw(answer, Filters(request, few.at(0).logit, total), few.pool(),
             Cut(few.at(request.k - 1).rank(), /*keepsTies=*/false),
             [](Logit e) { return asUInt(e.index); });
}

/// Finds where the filters cut. The read that sums the weights keeps the
/// likeliest tokens, and only a flatter row is read again.
static void cutMany(const Sampler &s) {
  const Request &request = s.request;
  Answer answer(s, Path::Head);
  Pool all = s.processor.processed();
  auto [peak, total] = softmaxOf(all, request.coldness);
  Filters filters(request, peak, total);
  Float bar = estimate(all.logits, getHeadSize(request)).threshold;
  Pool head =
      all.filter([&](Token t) { return t.logit > bar; }).compacted(kMostOnChip);

  auto drawFrom = [&](const Pool &pool) {
    cutAndDraw(answer, filters, pool, filters.cutByCount(pool), pool.order());
  };
  Int size = count(head.logits);
  either(
      choose(
          size <= kMostOnChip,
          [&] { return filters.needOnly(head, size, bar); },
          [] { return false; }),
      [&] { drawFrom(head); },
      [&] {
        s.note(Path::WholeRow);
        drawFrom(all);
      });
}

void programs::sample(const Options &options) {
  Sampler s(options);
  const Request &request = s.request;
  // A race without luck finds a greedy row's token, but not its kept set. And a
  // ranking has no room for ties with its last token.
  bool ranksGreedy = request.hasTemperature && s.needsKeptSet(),
       ranksTopK = request.hasTopK && request.keptTies == KeptTies::None;
  Bool isFew = select(request.isGreedy, Bool(ranksGreedy),
                      ranksTopK && request.k <= kFew);
  Bool isFiltered =
      !request.isGreedy &&
      (request.cutsByCount || request.cutsByMass || request.cutsByDepth);
  auto drawFromRest = [&] {
    if (!request.hasTopK && !request.hasTopP && !request.hasMinP)
      return drawFromAll(s);
    either(
        isFiltered, [&] { s.needsKeptSet() ? cutMany(s) : drawFiltered(s); },
        [&] { drawFromAll(s); });
  };
  if (!ranksGreedy && !ranksTopK)
    return drawFromRest();
  either(isFew, [&] { drawFromFew(s); }, drawFromRest);
}
