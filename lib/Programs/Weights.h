// Probabilities in fixed point, whose sums no order of threads can change.

#ifndef TOPK_LIB_PROGRAMS_WEIGHTS_H
#define TOPK_LIB_PROGRAMS_WEIGHTS_H

#include "Descending.h"

namespace topk::programs {

/// The weight of 1. A row of any length then sums within 64 bits.
inline constexpr int kWeightBits = 30;
inline constexpr int32_t kUnitWeight = 1 << kWeightBits;

/// Takes `fraction`, within [0, 1], to 64 bits; it adds `half` and rounds down.
/// NaN gives 0.
inline dsl::Int toWeight(dsl::Float fraction, double half = 0) {
  using namespace dsl;
  Int weight = toInt(fma(fraction, kUnitWeight, half), 0, kUnitWeight);
  return asInt(resize(asUInt(weight), 64));
}

/// `(mass * fraction + addend) >> bits`, where nothing overflows.
inline dsl::Int scaleMass(dsl::Int mass, dsl::UInt fraction, int bits,
                          int32_t addend = 0) {
  using namespace dsl;
  UInt product = resize(asUInt(mass), 128) * resize(fraction, 128) + addend;
  return asInt(resize(product >> bits, 64));
}

/// Goes on from `edge`, a search of a weighted histogram, to the entry of its
/// bin at which the total reaches `target`, in order of a 64-bit rank. The
/// result's `bin` is that entry's index.
template <typename T, typename Rank, typename Weight>
dsl::Boundary searchBin(dsl::Set<T> bin, const dsl::Boundary &edge,
                        dsl::Int target, Rank rankOf, Weight weightOf) {
  using namespace dsl;
  constexpr int kDigitBits = 8;
  auto enclose = [&](Set<T> set, Int before, Int inside) {
    Set<UInt> ranks = set.map(rankOf);
    UInt low = minimum(ranks), high = maximum(ranks);
    return std::tuple(low, high, before, inside);
  };
  auto [rank, high, before, inside] = loop(
      enclose(bin, edge.before, edge.inside),
      [](UInt low, UInt high, Int, Int) { return low < high; },
      [&](UInt low, UInt high, Int before, Int) {
        UInt shift = 64 - kDigitBits - min(leadingZeros(high - low), 56);
        auto digitOf = [&](Entry<T> e) {
          UInt offset = rankOf(e) - low;
          return select(offset <= high - low,
                        asInt(resize(offset >> shift, 32)), -1);
        };
        Boundary next =
            search(scan(histogram(bin, 1 << kDigitBits, digitOf, weightOf)),
                   target - before);
        return enclose(
            bin.filter([&](Entry<T> e) { return digitOf(e) == next.bin; }),
            before + next.before, next.inside);
      });
  return {indexOf(rank), before, inside};
}

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_WEIGHTS_H
