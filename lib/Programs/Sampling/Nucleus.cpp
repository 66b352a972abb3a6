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
  Float least, most;
};

class Nucleus {
public:
  /// `last` is the rank at which a large top-k ends.
  Nucleus(const Sampler &s, UInt last);

  Int draw() const;

private:
  UInt findSmallTopK() const;
  Bool isLikely(Token t) const { return topK(t) && filters.passesMinP(t); }
  /// Whether the head holds all tokens that pass the filter.
  Bool holdsTopK() const { return survey.holds(topK.getLowest()); }
  Bool holdsMinP() const {
    return request.depth(survey.bar, survey.peak) < request.floor;
  }
  Int weighCounted() const;
  Target boundTarget(Int counted, const Survey::Weights &weights) const;
  Heat makeHeat(Bool isInHead) const;
  Int rejectUntilInside(Token first, const Target &target,
                        const Survey::Weights &weights, Bool isInHead) const;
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

static Bool hasLargeTopK(const Request &request) {
  return request.hasTopK && request.cutsByCount && request.k > kMostTopK;
}

Nucleus::Nucleus(const Sampler &s, UInt last)
    : s(s), request(s.request), all(s.processor.processed()),
      race{s.seed.drawBits(), request.coldness}, survey(request, race, all),
      filters(request, survey.peak, float32(1)) {
  if (!request.hasTopK)
    return;
  when(hasLargeTopK(request), [&] { s.note(Path::WholeRow); });
  topK = {choose(
              request.k > kMostTopK, [&] { return last; },
              [&] { return findSmallTopK(); }),
          request.keptTies != KeptTies::None};
}

UInt Nucleus::findSmallTopK() const {
  UInt last = findLast(request, survey.near);
  auto readRow = [&] {
    s.note(Path::WholeRow);
    // This is rare, and the search of a compacted set takes little memory.
    return findLast(request, all.compacted(1));
  };
  return choose(
      survey.holds(Cut(last, /*keepsTies=*/false).getLowest()),
      [&] { return last; }, readRow);
}

/// What top-p is a share of, unless that is the whole row.
Int Nucleus::weighCounted() const {
  auto weigh = [&](const Pool &pool) {
    return filters.weigh(
        pool.filter([&](Token t) { return topK(t) && filters.isCounted(t); }));
  };
  return choose(
      holdsTopK() || (request.convention == Convention::Vllm && holdsMinP()),
      [&] { return weigh(survey.near); },
      [&] {
        s.note(Path::WholeRow);
        return weigh(all);
      });
}

/// Floats are far quicker than the target's own integers. The slack covers
/// their rounding, and that of the weights that are compared with them.
Target Nucleus::boundTarget(Int counted, const Survey::Weights &weights) const {
  constexpr double kSlack = 1e-6;
  auto wholeOf = [&](Float total) {
    return select(filters.countsAll, total * kUnitWeight, toFloat(counted));
  };
  // No target is below 1.
  return {counted, max(wholeOf(weights.least) * (request.topP - kSlack), 0.5),
          max(wholeOf(weights.most) * (request.topP + kSlack), 0) + 1};
}

/// `isInHead` tells that no token outside the head is kept.
Heat Nucleus::makeHeat(Bool isInHead) const {
  // The best token is always kept, and no luck is below -3. So only the tokens
  // whose bound comes that close to the best need to be timed.
  Float slowest = fma(abs(survey.peak), -0x1p-20,
                      fma(request.temperature, -3, survey.peak));
  // An infinite peak has made that NaN.
  slowest = min(slowest, kOrdinaryLogit);
  Pool favourites =
      survey.near.filter([&](Token t) { return race.bound(t) > slowest; });
  auto mayBeKept = [&](Token t) {
    return isLikely(t) && (!isInHead || survey.holds(t.logit));
  };
  Float ofNear = select(survey.hasLucky, survey.bar, INFINITY);
  return {race, all.filter(mayBeKept), favourites.filter(mayBeKept),
          select(isInHead, slowest, max(slowest, ofNear))};
}

Bool Nucleus::isOutside(Token token, const Target &target) const {
  // Each filter keeps a prefix, so all that precedes a kept token is counted.
  auto weighBefore = [&](const Pool &pool) {
    return filters.weigh(pool.filter(
        [&](Token other) { return filters.precedes(other, token); }));
  };
  Int before = choose(
      survey.holds(token.logit), [&] { return weighBefore(survey.near); },
      [&] { return weighBefore(all); });
  Float roughly = toFloat(before);
  auto exactly = [&] {
    Float total = choose(
        filters.countsAll,
        [&] { return softmaxOf(all, request.coldness).total; },
        [] { return float32(1); });
    return before >= filters.getTarget(target.counted, total);
  };
  return choose(
      roughly < target.least || roughly > target.most,
      [&] { return roughly > target.most; }, exactly);
}

/// Later arrivals are better than `first`. So if it is in the head, they all
/// are, and no profile is needed.
Int Nucleus::rejectUntilInside(Token first, const Target &target,
                               const Survey::Weights &weights,
                               Bool isInHead) const {
  Filters bounded(request, survey.peak, weights.most);
  // Only a flat row should spend time on its scalars.
  auto makeProfile = [&] { return Profile(bounded, survey.bar, first); };
  auto mayBeOutside = [&](Int id) { return request.cutsByMass && id >= 0; };
  Edge edge = either(
      !mayBeOutside(first.id) || isInHead || survey.holds(first.logit),
      [] { return int32(0); },
      [&] {
        s.note(Path::WholeRow);
        Float ofHead = toFloat(weights.ofHead);
        return makeProfile().findEdge(all, target.least - ofHead,
                                      target.most - ofHead);
      });

  auto isRejected = [&](Int id, Float logit) {
    constexpr int kNo = 0, kYes = 1, kUnknown = 2;
    Int known = choose(
        isInHead || survey.holds(logit),
        [&] { return select(survey.holds(logit), int32(kUnknown), kYes); },
        [&] {
          auto [inside, outside] = makeProfile().judge({logit, id}, edge);
          return select(inside, int32(kNo), select(outside, kYes, kUnknown));
        });
    known = select(mayBeOutside(id), known, kNo);
    return choose(
        known == kUnknown, [&] { return isOutside({logit, id}, target); },
        [&] { return known == kYes; });
  };
  auto drawBetter = [&](Int id, Float logit) {
    Arrival next = makeHeat(isInHead).first(
        [&](Token t) { return filters.precedes(t, {logit, id}); });
    return std::tuple(next.id(), s.processor.processed(next.id()).logit);
  };
  return std::get<0>(
      loop(std::tuple(first.id, first.logit), isRejected, drawBetter));
}

Int Nucleus::draw() const {
  Bool isInHead = holdsTopK() || holdsMinP();
  if (!request.hasTopP)
    return makeHeat(isInHead).first().id();

  Survey::Weights weights = survey.weigh(filters);
  Token first = s.processor.processed(makeHeat(isInHead).first().id());
  Int counted = choose(
      filters.countsAll || !request.cutsByMass, [] { return int64(0); },
      [&] { return weighCounted(); });
  Target target = boundTarget(counted, weights);
  return rejectUntilInside(first, target, weights,
                           isInHead || toFloat(weights.ofHead) > target.most);
}

void programs::sampling::drawFiltered(const Sampler &s) {
  // A large top-k comes before the reads that fill other buffers, so that its
  // own can share their memory.
  UInt last = Cut().last;
  if (s.request.hasTopK)
    last = choose(
        !hasLargeTopK(s.request), [&] { return last; },
        [&] { return findLast(s.request, s.processor.processed()); });
  Answer answer(s, Path::Head);
  answer.write(Nucleus(s, last).draw());
}
