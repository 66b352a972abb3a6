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

/// Weighing the tokens before each arrival would take a read of its own. One
/// histogram of the weights answers for all but those in its boundary bin.
static Arrival firstInFlatNucleus(const Race &race, const Pool &likely,
                                  const Pool &counted, const Filters &filters,
                                  const Processor &processor) {
  constexpr int kBins = 1024, kLikelyRejected = 16;
  const Request &request = filters.request;
  // All the tokens below this depth are too light to hold the nucleus's end.
  Float lightest = log((1 - request.topP) * filters.total /
                       toFloat(count(processor.raw().logits)));
  Float deepest = select(filters.countsAll, clamp(lightest, -22, -1), -22);
  Float binsPerDepth = (kBins - 1) / deepest;
  // Adding 2^23 leaves the nearest bin in a float's low bits. Any other result
  // is past the last bin, and so is every result of adding NaN.
  Float rounder = select(request.cutsByMass, 0x1p23, NAN);
  auto placeOf = [&](Token token) {
    Float depth = request.depth(token.logit, filters.peak);
    return bitsOf(fma(depth, binsPerDepth, rounder)) - bitsOf(float32(0x1p23));
  };
  auto binOf = [&](Token token) { return asInt(min(placeOf(token), kBins)); };
  Heat heat(race, likely, int32(kLikelyRejected));
  Sums sums = scan(histogram(
      counted.logits, kBins,
      [&](Logit e) { return asInt(placeOf(counted.tokenOf(e))); },
      [&](Logit e) { return filters.weightOf(counted.tokenOf(e)); }));
  Int target = filters.getTarget(search(sums, int64(INT64_MAX)).before);
  Boundary edge = search(sums, target);

  auto isOutside = [&](Token token) {
    auto weighInBin = [&] {
      Pool bin = counted.filter([&](Token t) { return binOf(t) == edge.bin; });
      return edge.before + weighBefore(token, bin.compacted(kBins), filters) >=
             target;
    };
    return choose(binOf(token) < edge.bin, [] { return false; }, weighInBin);
  };
  return rejectUntilInside(
      heat, heat.first([&](Token t) { return binOf(t) <= edge.bin; }),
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
