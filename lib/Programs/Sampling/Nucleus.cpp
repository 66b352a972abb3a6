#include "Nucleus.h"

#include "Profile.h"
#include "Survey.h"

using namespace topk;
using namespace topk::programs::sampling;

namespace {
/// The weight that top-p's prefix must reach lies from `least` to `most`.
struct Target {
  /// What it is a share of, unless that is the whole row.
  Int counted;
  Int least, most;
};

class Nucleus {
public:
  explicit Nucleus(const Sampler &s);

  Int draw() const;

private:
  Cut findTopK() const;
  Bool isLikely(Token t) const { return topK(t) && filters.passesMinP(t); }
  Bool isCounted(Token t) const { return topK(t) && filters.isCounted(t); }
  /// Whether the head holds all tokens that pass min-p.
  Bool holdsMinP() const {
    return request.depth(survey.bar, survey.peak) < request.floor;
  }
  Heat makeHeat(const Pool &favourites, Float slowest, Bool isInHead) const;
  Int rejectUntilInside(const Heat &heat, Token first, const Target &target,
                        Int ofHead, Float mostTotal) const;
  Bool isOutside(Token token, const Target &target) const;

  const Sampler &s;
  const Request &request;
  Pool all;
  Race race;
  Survey survey;
  /// Their total is a stand-in, since the survey only bounds it.
  Filters filters;
  Cut topK;
};
} // namespace

Nucleus::Nucleus(const Sampler &s)
    : s(s), request(s.request), all(s.processor.processed()),
      race{s.seed.drawBits(), request.coldness}, survey(request, race, all),
      filters(request, survey.peak, float32(1)), topK(findTopK()) {}

Cut Nucleus::findTopK() const {
  Cut ofNear = filters.cutByCount(survey.near);
  if (!request.hasTopK)
    return ofNear;
  auto readRow = [&] {
    s.note(Path::WholeRow);
    return filters.cutByCount(all).last;
  };
  return {choose(
              !request.cutsByCount || survey.holds(ofNear.getLowest()),
              [&] { return ofNear.last; }, readRow),
          /*keepsTies=*/false};
}

/// `isInHead` tells that no token outside the head is kept.
Heat Nucleus::makeHeat(const Pool &favourites, Float slowest,
                       Bool isInHead) const {
  auto mayBeKept = [&](Token t) {
    return isLikely(t) && (!isInHead || survey.holds(t.logit));
  };
  Float ofNear = select(survey.hasLucky, survey.bar, INFINITY);
  return {race, all.filter(mayBeKept), favourites.filter(mayBeKept),
          select(isInHead, slowest, max(slowest, ofNear))};
}

Bool Nucleus::isOutside(Token token, const Target &target) const {
  auto weighBefore = [&](const Pool &pool) {
    return filters.weigh(pool.filter([&](Token other) {
      return isCounted(other) && filters.precedes(other, token);
    }));
  };
  Int before = choose(
      survey.holds(token.logit), [&] { return weighBefore(survey.near); },
      [&] { return weighBefore(all); });
  return choose(
      before < target.least || before >= target.most,
      [&] { return before >= target.most; },
      [&] {
        Float total = softmaxOf(all, request.coldness).total;
        return before >= filters.getTarget(target.counted, total);
      });
}

/// Later arrivals are better than `first`. So if it is in the head, they all
/// are, and no profile is needed.
Int Nucleus::rejectUntilInside(const Heat &heat, Token first,
                               const Target &target, Int ofHead,
                               Float mostTotal) const {
  Filters bounded(request, survey.peak, mostTotal);
  auto makeProfile = [&] {
    return Profile(bounded, survey.bar, count(all.logits));
  };
  auto mayBeOutside = [&](Int id) { return request.cutsByMass && id >= 0; };
  Edge edge{either(
      !mayBeOutside(first.id) || survey.holds(first.logit),
      [] { return int32(0); },
      [&] {
        s.note(Path::WholeRow);
        return makeProfile()
            .findEdge(
                all, [&](Token t) { return isCounted(t); },
                target.least - ofHead, target.most - ofHead)
            .bins;
      })};

  enum Verdict { Inside, Outside, Unknown };
  auto isRejected = [&](Int id, Float logit) {
    Token token{logit, id};
    Int verdict = choose(
        survey.holds(logit), [] { return int32(int{Unknown}); },
        [&] {
          Int bin = makeProfile().binOf(token);
          return select(bin < edge.first(), int32(int{Inside}),
                        select(bin > edge.last(), int{Outside}, int{Unknown}));
        });
    return choose(
        mayBeOutside(id) && verdict == int{Unknown},
        [&] { return isOutside(token, target); },
        [&] { return mayBeOutside(id) && verdict == int{Outside}; });
  };
  auto drawBetter = [&](Int id, Float logit) {
    Arrival next =
        heat.first([&](Token t) { return filters.precedes(t, {logit, id}); });
    return std::tuple(next.id(), s.processor.processed(next.id()).logit);
  };
  return std::get<0>(
      loop(std::tuple(first.id, first.logit), isRejected, drawBetter));
}

Int Nucleus::draw() const {
  // The best token is always kept, and no luck is below -3. So only the tokens
  // whose bound comes that close to the best need to be timed.
  constexpr int kMostFavourites = 1024;
  Float slowest = fma(abs(survey.peak), -0x1p-20,
                      fma(request.temperature, -3, survey.peak));
  // An infinite peak has made that NaN.
  slowest = min(slowest, 0x1p100);
  Pool favourites =
      survey.near.filter([&](Token t) { return race.bound(t) > slowest; })
          .compacted(kMostFavourites);
  Bool holdsTopK = survey.holds(topK.getLowest());
  if (!request.hasTopP)
    return makeHeat(favourites, slowest, holdsTopK || holdsMinP()).first().id();

  Int ofHead = filters.weigh(survey.near.filter(
      [&](Token t) { return survey.holds(t.logit) && isCounted(t); }));
  auto [leastTotal, mostTotal] = survey.boundTotal(filters);
  Int counted = choose(
      filters.countsAll || !request.cutsByMass || holdsTopK ||
          (request.convention == Convention::Vllm && holdsMinP()),
      [&] { return ofHead; },
      [&] {
        s.note(Path::WholeRow);
        return filters.weigh(all.filter([&](Token t) { return isCounted(t); }));
      });
  Target target{counted, filters.getTarget(counted, leastTotal),
                filters.getTarget(counted, mostTotal)};
  Heat heat = makeHeat(favourites, slowest,
                       holdsTopK || holdsMinP() ||
                           (request.cutsByMass && ofHead >= target.most));
  return rejectUntilInside(heat, s.processor.processed(heat.first().id()),
                           target, ofHead, mostTotal);
}

Int programs::sampling::drawFiltered(const Sampler &sampler) {
  return Nucleus(sampler).draw();
}
