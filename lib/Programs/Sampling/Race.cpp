#include "Race.h"

#include <cfloat>

using namespace topk;
using namespace topk::programs::sampling;

/// Philox would take more instructions than the rest of the pass together. This
/// only has to spread the ids under a key that Philox has made. From the key's
/// high word on, its steps are one to one, so each id's bits are uniform.
UInt Race::hash(Int id) const {
  UInt spread = asUInt(id) * 0x9E3779B1 + resize(key, 32);
  UInt product = resize(spread, 64) * 0xD2511F53;
  UInt mixed = (resize(product >> 32, 32) ^ resize(product, 32) ^
                resize(key >> 32, 32)) *
               0x7FEB352D;
  return (mixed ^ mixed >> 16) * 0x846CA68B;
}

Float Race::luckOf(Int id) const {
  Float uniform = min(fma(toFloat(hash(id)), 0x1p-32, 0x1p-33), 1 - 0x1p-24);
  return select(hasLuck, -log(-log1p(-uniform)), 0);
}

Arrival Race::arrivalOf(Token token) const {
  // The product is exact, so a low temperature does not round the luck away. An
  // infinite logit does, and the hash then decides as the luck would have.
  auto wide = [](Float x) { return toFloat(x, ElementType::F64); };
  Float speed = fma(wide(token.logit), wide(coldness), wide(luckOf(token.id)));
  UInt low =
      resize(select(hasLuck, hash(token.id), 0), 64) << 32 | asUInt(token.id);
  return {resize(~dsl::key(speed, NanOrder::Low), 128) << 64 | low};
}

Arrival Race::run(const Pool &pool) const {
  return {minimum(pool.map([&](Token t) { return arrivalOf(t).bits; }))};
}

/// The luck is below -log(uniform). A float's bits, over 2^23, are at most its
/// logarithm to base 2 plus 127.
Float Race::boundSpeed(Token token) const {
  constexpr double kLn2 = std::numbers::ln2, kForRounding = 1e-3;
  Float bits = toFloat(asInt(bitsOf(toFloat(hash(token.id)))));
  Float luck = fma(bits, select(hasLuck, -kLn2 * 0x1p-23, 0),
                   select(hasLuck, (127 + 32) * kLn2 + kForRounding, 0));
  return fma(token.logit, coldness, luck);
}

Heat::Heat(const Race &race, const Pool &pool, std::optional<Int> places)
    : race(race), pool(pool), favourites(pool) {
  if (!pool.isInMemory)
    return;
  // A few of the favourites arrive later than their bounds allow.
  constexpr int kSpare = 4, kMostFavourites = 4096;
  auto boundOf = [&](Token token) { return race.boundSpeed(token); };
  Float guess =
      estimate(pool.map(boundOf), places.value_or(1) + kSpare).threshold;
  bar = select(guess > -INFINITY, guess, NAN);
  favourites = pool.filter([&](Token t) { return !(boundOf(t) <= bar); });
  if (places)
    favourites = favourites.compacted(kMostFavourites);
}

Bool Heat::isCovered(Arrival arrival) const {
  // A bound is rounded, so it tells only from the next float up.
  return isnan(bar) || arrival.speed() > fma(abs(bar), 0x1p-22, bar) + FLT_MIN;
}

Arrival Heat::first(const TokenTest &eligible) const {
  Arrival likely = race.run(favourites.filter(eligible));
  if (!pool.isInMemory)
    return likely;
  return {choose(
      isCovered(likely), [&] { return likely.bits; },
      [&] { return race.run(pool.filter(eligible)).bits; })};
}

Arrival Heat::rerun(const Race &other, Arrival last) const {
  auto among = [&](const Pool &tokens) {
    return other
        .run(tokens.filter(
            [&](Token t) { return race.arrivalOf(t).bits <= last.bits; }))
        .bits;
  };
  if (!pool.isInMemory)
    return {among(pool)};
  return {choose(
      isCovered(last), [&] { return among(favourites); },
      [&] { return among(pool); })};
}
