// Selecting by weight rather than by count, as top-p does.

#ifndef TOPK_DSL_RUNNINGTOTAL_H
#define TOPK_DSL_RUNNINGTOTAL_H

#include "topk/DSL/Set.h"

namespace topk::dsl {

/// The weight of a probability of 1.
inline constexpr int32_t kUnitWeight = 1 << 30;

/// A probability in [0, 1] as the nearest weight. NaN gives 0. Weights are
/// integers so that no order of addition changes their total.
inline Int toWeight(Float::Arg probability) {
  return toInt(fma(probability, kUnitWeight, 0.5), 0, kUnitWeight);
}

/// Where a running total reaches a target.
template <typename T>
struct Reached {
  /// If there is none, its index is -1, and its score NaN or 0.
  Entry<T> entry;
  /// The running total, with the entry's own weight.
  Int total;
};

/// A set in order of key, with the running total of its weights. Targets and
/// totals have 64 bits. Searches that follow one another share a read, even if
/// one's target is computed from the total that another reached.
template <typename T>
class RunningTotal {
public:
  // The calls of the language wrap the recorder's handles.
  explicit RunningTotal(std::array<detail::Handle, 2> results)
      : total(results[1]), value(results[0]) {}

  /// The fewest first entries whose weights reach `target`, or else all.
  Set<T> prefix(Int::Arg target) const {
    return Set<T>(detail::prefix(value, target));
  }

  /// The last entry of that prefix, and the prefix's weight. There is no entry
  /// unless `target` is from 1 to `total`.
  Reached<T> reach(Int::Arg target) const {
    auto [score, index, reached] = detail::reach(value, target);
    return {{T(score), Int(index)}, Int(reached)};
  }

  /// The weight of the whole set.
  Int total;

private:
  detail::Variable value;
};

/// Orders a set by a key of up to 64 bits, lowest first, and adds up a weight
/// of 32 bits; a negative one counts as 0. It takes one read. Entries that
/// weigh nothing, and whose scores lie far from the rest, can cost the searches
/// more reads, so filter those out first.
template <typename T, typename Key, typename Weight>
RunningTotal<T> runningTotal(Set<T> set, Key key, Weight weight,
                             Ties ties = Ties::Low,
                             SourceLocation here = SourceLocation::current()) {
  return RunningTotal<T>(detail::runningTotal(
      set.handle(), detail::ofEntry<T, UInt>(std::move(key), here),
      detail::ofEntry<T, Int>(weight, here), ties, here));
}

} // namespace topk::dsl

#endif // TOPK_DSL_RUNNINGTOTAL_H
