// Scores of groups of neighbouring entries, and the places of those groups.

#ifndef TOPK_LIB_PROGRAMS_GROUPS_H
#define TOPK_LIB_PROGRAMS_GROUPS_H

#include "topk/DSL/DSL.h"

#include <cmath>

namespace topk::programs {

/// The sum of each group's two highest scores, or -inf if that is NaN. The
/// scores have 32 bits, and none is NaN.
inline dsl::Set<dsl::Float> sumTopTwo(dsl::Set<dsl::Float> all, int groups,
                                      int size) {
  using namespace dsl;
  // The two travel as one integer.
  auto pack = [](Float::Arg first, Float::Arg second) {
    return resize(bitsOf(first), 64) << 32 | bitsOf(second);
  };
  auto first = [](UInt two) { return floatFromBits(resize(two >> 32, 32)); };
  auto second = [](UInt two) { return floatFromBits(resize(two, 32)); };
  auto combine = [&](UInt a, UInt b) {
    return pack(max(first(a), first(b)),
                max(min(first(a), first(b)), max(second(a), second(b))));
  };
  // `max` ignores a NaN, at no cost if it is a constant.
  Set<UInt> pairs = all.map([&](Entry<Float> e) { return pack(e.score, NAN); });
  return segments(pairs, 0, groups * size, size, pack(-INFINITY, -INFINITY),
                  combine)
      .map([&](Entry<UInt> e) {
        return max(first(e.score) + second(e.score), -INFINITY);
      });
}

/// For each group, how many others have a higher merit. Equal merits go by the
/// higher peak, and then by the lower number. It compares all pairs, which for
/// a few groups is quicker than `best`.
inline dsl::Table<dsl::Int> placesOf(dsl::Table<dsl::Float> merits,
                                     dsl::Table<dsl::Float> peaks, int groups) {
  using namespace dsl;
  Set<Int> losses = range(groups * groups).map([&](Entry<Int> pair) {
    Int own = asInt(asUInt(pair.index) / groups);
    Int other = pair.index - own * groups;
    auto losesBy = [&](Table<Float> measure, Bool losesTie) {
      Float theirs = measure.at(other), ours = measure.at(own);
      return theirs > ours || (theirs == ours && losesTie);
    };
    return select(losesBy(merits, losesBy(peaks, other < own)), int32(1), 0);
  });
  auto add = [](Int a, Int b) { return a + b; };
  return tabulate(segments(losses, 0, groups * groups, groups, 0, add), groups);
}

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_GROUPS_H
