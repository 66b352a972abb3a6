#include "Samples.h"

using namespace topk;
using namespace topk::programs::sampling;

void programs::sampling::drawSamples(
    const Request &request, const Race &race, const Heat &heat, Int n,
    const std::function<Token(Int)> &tokenOf,
    const std::function<void(Int, Int)> &take) {
  Arrival first = heat.first();
  Float firstLogit = tokenOf(first.id()).logit,
        firstLuck = race.luckOf(first.id());
  // A time is a multiple of the first arrival's.
  auto timeOf = [&](Arrival arrival, const Race &own) {
    Float depth = request.depth(tokenOf(arrival.id()).logit, firstLogit);
    return toFloat(exp(firstLuck - own.luckOf(arrival.id()) - depth),
                   ElementType::F64);
  };
  // `newest` is the last token that has arrived for the first time.
  auto step = [&](Int number, Int id, UInt newest, Float now) {
    take(number, id);
    auto goOn = [&](auto draw) {
      return Arrival{choose(number + 1 < n, draw, [&] { return newest; })};
    };
    // The times have no memory, so those that are out again can start afresh.
    Race again = race;
    again.key = philox(race.key, asUInt(number + 1));
    Arrival repeated = goOn([&] { return heat.rerun(again, {newest}).bits; });
    Arrival next = goOn([&] { return heat.next({newest}).bits; });
    Float ofRepeated = now + timeOf(repeated, again),
          ofNext = timeOf(next, race);
    Bool isNew = next.exists() && ofNext <= ofRepeated;
    return std::tuple(number + 1, select(isNew, next.id(), repeated.id()),
                      select(isNew, next.bits, newest),
                      select(isNew, ofNext, ofRepeated));
  };
  loop(
      std::tuple(int32(0), first.id(), first.bits,
                 toFloat(1, ElementType::F64)),
      [&](Int number, Int, UInt, Float) { return number < n; }, step);
}
