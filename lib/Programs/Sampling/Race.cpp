#include "Race.h"

#include <cfloat>

using namespace topk;
using namespace topk::programs::sampling;

/// Philox would take more instructions than the rest of the pass together. This
/// only has to spread the ids under a key that Philox has made.
UInt Race::hash(Int id) const {
  auto fold = [](UInt x, uint32_t factor) {
    return resize(resize(x, 64) * factor >> 32, 32) ^ x * factor;
  };
  UInt low = resize(key, 32), high = resize(key >> 32, 32);
  UInt mixed = fold(asUInt(id) * 0x9E3779B1 + low, 0xD2511F53) ^ high;
  return fold(mixed, 0xCD9E8D57) ^ low;
}

Float Race::luckOf(Int id) const {
  Float u = min(fma(toFloat(hash(id)), 0x1p-32, 0x1p-33), 1 - 0x1p-24);
  // The wait is -log(1 - u). A small u would lose its digits in that
  // difference.
  Float wait =
      select(u < 0x1p-6, u * fma(u, fma(u, 1 / 3.0, 0.5), 1), -log(1 - u));
  return select(hasLuck, -log(wait), 0);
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

/// The luck is below -log(u). A float's bits, over 2^23, are at most its
/// logarithm to base 2 plus 127.
Float Race::bound(Token token) const {
  constexpr double kLn2 = std::numbers::ln2, kForRounding = 1e-3;
  // This is 2^23, plus those bits over 2^8.
  Float bits =
      floatFromBits((bitsOf(toFloat(hash(token.id))) >> 8) + 0x4B000000);
  Float luck =
      fma(bits, -kLn2 * 0x1p-15, (256 + 127 + 32) * kLn2 + kForRounding);
  return fma(luck, select(hasLuck, reciprocal(coldness), 0), token.logit);
}

Heat::Heat(const Race &race, const Pool &pool, std::optional<Int> places)
    : race(race), pool(pool), favourites(pool.filter(isUnmasked)) {
  if (!pool.isInMemory)
    return;
  // A few of the favourites arrive later than their bounds allow.
  constexpr int kSpare = 4, kMostFavourites = 4096;
  auto boundOf = [&](Token token) { return race.bound(token); };
  bar = estimate(pool.map(boundOf), places.value_or(1) + kSpare).threshold;
  favourites = pool.filter([&](Token token) { return boundOf(token) > bar; })
                   .compacted(kMostFavourites);
}

Bool Heat::isCovered(Arrival arrival) const {
  // A bound is rounded, so it tells only from the next float up.
  Float above = fma(abs(bar), 0x1p-22, bar) + FLT_MIN;
  return bar == -INFINITY ||
         arrival.speed() > toFloat(above, ElementType::F64) * race.coldness;
}

Arrival Heat::first(const TokenTest &eligible) const {
  Arrival likely = race.run(favourites.filter(eligible));
  if (!pool.isInMemory)
    return likely;
  return {choose(
      isCovered(likely), [&] { return likely.bits; },
      [&] { return race.run(pool.filter(isUnmasked).filter(eligible)).bits; })};
}

Arrival Heat::next(Arrival last) const {
  return first([&](Token t) { return race.arrivalOf(t).bits > last.bits; });
}

Arrival Heat::rerun(const Race &other, Arrival last) const {
  auto among = [&](const Pool &tokens) {
    return other
        .run(tokens.filter(
            [&](Token t) { return race.arrivalOf(t).bits <= last.bits; }))
        .bits;
  };
  if (!pool.isInMemory)
    return {among(favourites)};
  return {choose(
      isCovered(last), [&] { return among(favourites); },
      [&] { return among(pool.filter(isUnmasked)); })};
}
