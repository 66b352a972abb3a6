#include "Filters.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

static UInt lastUnmasked() {
  return rankOf({float32(-INFINITY), int32(0)}) - 1;
}

Cut::Cut() : last(lastUnmasked()) {}

Cut::Cut(UInt given, bool keepsTies)
    : last(min(given | (keepsTies ? INT32_MAX : 0), lastUnmasked())) {}

Float Cut::getLowest() const {
  return scoreOf(~resize(last >> kIndexBits, 32));
}

Bool Cut::operator()(Token token) const {
  // Comparing floats is cheaper than making each token's rank.
  Float lowest = getLowest();
  return token.logit > lowest ||
         (token.logit == lowest && token.id <= indexOf(last));
}

UInt sampling::findLast(const Request &request, const Pool &pool) {
  return pool.tokenOf(kth(pool.logits, request.k, pool.order())).rank();
}

static Bool isShareOfAll(const Request &request) {
  if (request.convention == Convention::Sglang)
    return true;
  return (!request.hasTopK || !request.cutsByCount) &&
         !(request.convention == Convention::Vllm && request.cutsByDepth);
}

Filters::Filters(const Request &request, Float peak, std::optional<Float> total)
    : request(request), peak(peak), total(total.value_or(float32(1))),
      countsAll(total ? isShareOfAll(request) : Bool(false)) {}

Int Filters::weightOf(Token token) const {
  Int weight = toWeight(exp(request.depth(token.logit, peak)));
  return asInt(resize(asUInt(weight), 64));
}

Int Filters::weigh(const Pool &pool) const {
  return sum(pool.map([&](Token token) { return weightOf(token); }));
}

Bool Filters::passesMinP(Token token) const {
  return request.hasMinP ? request.depth(token.logit, peak) >= request.floor
                         : Bool(true);
}

Cut Filters::cutByCount(const Pool &pool) const {
  if (!request.hasTopK)
    return {};
  return {choose(
              request.cutsByCount, [&] { return findLast(request, pool); },
              [] { return Cut().last; }),
          request.keptTies != KeptTies::None};
}

Bool Filters::isCounted(Token token) const {
  return request.convention == Convention::Vllm ? passesMinP(token)
                                                : Bool(true);
}

Int Filters::getTarget(Int counted, Float ofRow) const {
  // The total and p may each have been rounded up, and 0.8 of ten equal tokens
  // should be eight. The total is from 1 to 2^31, and becomes a weight exactly.
  UInt lower = bitsOf(ofRow) - 2;
  UInt ofAll = resize(lower & 0x7FFFFF | 0x800000, 64) << ((lower >> 23) - 120);
  Float p = floatFromBits(bitsOf(request.topP) - 1);
  UInt share = resize(select(countsAll, ofAll, asUInt(counted)), 128) *
               asUInt(toInt(p * kUnitWeight, 0, kUnitWeight));
  return max(asInt(resize((share + (kUnitWeight - 1)) >> 30, 64)), 1);
}

Cut Filters::cutByMass(const Pool &topK,
                       const std::function<UInt(Logit)> &order) const {
  if (!request.hasTopP)
    return {};
  auto findEnd = [&] {
    // Tokens that lie deeper weigh nothing, and would only slow the search.
    Pool counted = topK.filter([&](Token token) {
      return isCounted(token) && request.depth(token.logit, peak) > -22;
    });
    RunningTotal<Float> running =
        runningTotal(counted.logits, order, [&](Logit e) {
          return int32(weightOf(counted.tokenOf(e)));
        });
    return counted.tokenOf(running.reach(getTarget(running.total)).entry)
        .rank();
  };
  return {choose(request.cutsByMass, findEnd, [] { return Cut().last; }),
          request.keptTies == KeptTies::All};
}

Bool Filters::precedes(Token other, Token token) const {
  Bool winsTie = request.keptTies != KeptTies::All && other.id < token.id;
  return other.logit > token.logit || (other.logit == token.logit && winsTie);
}

Bool Filters::needOnly(const Pool &head, Int size, Float bar) const {
  Bool hasAllLikely = request.depth(bar, peak) < request.floor;
  Bool knowsTarget = countsAll || !request.cutsByMass ||
                     request.convention == Convention::Vllm;
  Bool hasNucleus = request.hasTopP ? request.cutsByMass && countsAll &&
                                          weigh(head) >= getTarget(int64(0))
                                    : Bool(false);
  return bar == -INFINITY || size >= request.k ||
         (hasAllLikely && knowsTarget) || hasNucleus;
}
