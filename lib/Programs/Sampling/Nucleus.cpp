#include "Nucleus.h"

using namespace topk;
using namespace topk::programs::sampling;

/// Goes on from `first` until a token is not `isOutside`.
static Arrival rejectUntilInside(const Heat &heat, Arrival first,
                                 const TokenTest &isOutside,
                                 const Filters &filters,
                                 const Processor &processor) {
  auto tokenOf = [&](UInt bits) {
    return processor.processed(Arrival{bits}.id());
  };
  return {loop(
      first.bits,
      [&](UInt bits) {
        return choose(
            filters.request.cutsByMass && Arrival{bits}.exists(),
            [&] { return isOutside(tokenOf(bits)); }, [] { return false; });
      },
      [&](UInt bits) {
        Token rejected = tokenOf(bits);
        return heat
            .first([&](Token t) { return filters.precedes(t, rejected); })
            .bits;
      })};
}

static Int weighBefore(Token token, const Pool &pool, const Filters &filters) {
  return filters.weigh(
      pool.filter([&](Token other) { return filters.precedes(other, token); }));
}

namespace {
/// A histogram of a pool's weights by depth. Its totals have only 32 bits,
/// which is far quicker, so it tells where the nucleus ends only to within a
/// bin or two.
class Profile {
public:
  Profile(const Pool &counted, const Filters &filters, Int size);

  /// It is past the last bin for the lightest tokens, and if top-p is off.
  Int binOf(Token token) const { return asInt(min(placeOf(token), kBins)); }
  /// The bins that may hold both tokens that less than `target` precedes, and
  /// others.
  std::pair<Int, Int> findEdge(Int target) const;

private:
  static constexpr int kBins = 1024;

  UInt placeOf(Token token) const;

  const Filters &filters;
  /// The weight of the best token here.
  Float unit;
  Float size, binsPerDepth;
  Sums sums;
};
} // namespace

/// All the tokens below this depth are too light to hold the nucleus's end.
static Float findDeepest(const Filters &filters, Float size) {
  Float lightest =
      log((1 - filters.request.topP) * filters.total * reciprocal(size));
  return select(filters.countsAll, clamp(lightest, -22, -1), -22);
}

Profile::Profile(const Pool &counted, const Filters &filters, Int columns)
    : filters(filters), unit(0x1.FCp30 * reciprocal(filters.total)),
      size(toFloat(columns)),
      binsPerDepth((kBins - 1) * reciprocal(findDeepest(filters, size))),
      sums(scan(histogram(
          counted.logits, kBins,
          [&](Logit e) { return asInt(placeOf(counted.tokenOf(e))); },
          [&](Logit e) {
            Float depth = filters.request.depth(e.score, filters.peak);
            return toInt(exp(depth) * unit, 0, 0x7F000000);
          }))) {}

/// Adding 2^23 leaves the nearest bin in a float's low bits. Any other result
/// is past the last bin, and so is every result of adding NaN.
UInt Profile::placeOf(Token token) const {
  Float rounder = select(filters.request.cutsByMass, 0x1p23, NAN);
  Float depth = filters.request.depth(token.logit, filters.peak);
  return bitsOf(fma(depth, binsPerDepth, rounder)) - bitsOf(float32(0x1p23));
}

std::pair<Int, Int> Profile::findEdge(Int target) const {
  // Each token's weight is rounded here, and in another way for the target.
  constexpr double kForProducts = 0x1p13;
  Float scale = unit * (1.0 / kUnitWeight), own = toFloat(target) * scale;
  Float margin = fma(size, 1 + scale / 2, kForProducts);
  return {search(sums, toInt(own - margin, 1, 0x7F800000)).bin,
          search(sums, toInt(own + margin, 1, 0x7F800000)).bin};
}

/// Weighing the tokens before each arrival would take a read of its own. A
/// profile answers for all but those at the nucleus's edge.
static Arrival firstInFlatNucleus(const Race &race, const Pool &likely,
                                  const Pool &counted, const Filters &filters,
                                  const Processor &processor) {
  constexpr int kLikelyRejected = 16;
  Heat heat(race, likely, int32(kLikelyRejected));
  Profile profile(counted, filters, count(processor.raw().logits));
  Int target = filters.getTarget(choose(
      filters.countsAll || !filters.request.cutsByMass, [] { return int64(0); },
      [&] { return filters.weigh(counted); }));
  auto [firstUnsure, lastUnsure] = profile.findEdge(target);

  auto isOutside = [&](Token token) {
    return choose(
        profile.binOf(token) < firstUnsure, [] { return false; },
        [&] { return weighBefore(token, counted, filters) >= target; });
  };
  return rejectUntilInside(
      heat, heat.first([&](Token t) { return profile.binOf(t) <= lastUnsure; }),
      isOutside, filters, processor);
}

Arrival programs::sampling::firstInNucleus(const Race &race, const Pool &pool,
                                           const Cut &topK,
                                           const Filters &filters,
                                           const Processor &processor) {
  Pool likely =
      pool.filter([&](Token t) { return topK(t) && filters.passesMinP(t); });
  if (!filters.request.hasTopP)
    return Heat(race, likely, std::nullopt).first();
  Pool counted =
      pool.filter([&](Token t) { return topK(t) && filters.isCounted(t); });
  if (pool.isInMemory)
    return firstInFlatNucleus(race, likely, counted, filters, processor);

  Heat heat(race, likely, std::nullopt);
  Arrival first = heat.first();
  Int target = filters.getTarget(filters.weigh(counted));
  return rejectUntilInside(
      heat, first,
      [&](Token t) { return weighBefore(t, counted, filters) >= target; },
      filters, processor);
}
