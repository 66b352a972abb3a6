// Sets of entries, and what measures them.
//
// A function of an entry may be evaluated any number of times, on any entries.
// It can compute scalars and read inputs, and nothing else.

#ifndef TOPK_DSL_SET_H
#define TOPK_DSL_SET_H

#include "topk/DSL/Scalar.h"

#include <type_traits>

namespace topk::dsl {

template <typename T>
struct Entry {
  T score;
  /// The column that the entry came from.
  Int index;
};

namespace detail {

/// Erases the types of a function from Entry<T> to Result.
template <typename T, typename Result, typename Function>
EntryFunction ofEntry(Function function, Here here) {
  static_assert(
      std::is_constructible_v<typename Result::Arg,
                              std::invoke_result_t<Function, Entry<T>>>,
      "this function of an entry gives the wrong type: a filter gives a Bool, "
      "a key a UInt, a bin or a weight an Int, and an output its matrix's "
      "type");
  return [=](Handle score, Handle index) -> Input {
    return typename Result::Arg(function(Entry<T>{T(score), Int(index)}), here);
  };
}

} // namespace detail

/// Entries with distinct indices, in no order. Making one costs nothing: the
/// work is done by whatever consumes it.
template <typename T>
class Set {
public:
  explicit Set(detail::Handle handle) : value(handle) {}
  detail::Handle handle() const { return value; }

  template <typename Predicate>
  Set filter(Predicate keep, Here here = Here::current()) const {
    return Set(
        detail::filter(value, detail::ofEntry<T, Bool>(keep, here), here));
  }

  /// The same indices, with the scores that `function` gives.
  template <typename Function>
  auto map(Function function, Here here = Here::current()) const {
    using U = std::invoke_result_t<Function, Entry<T>>;
    static_assert(!std::is_same_v<U, Bool>, "a score is a number");
    return Set<U>(
        detail::map(value, detail::ofEntry<T, U>(function, here), here));
  }

  /// The entries with an index in [begin, end). The others are not even read.
  Set slice(Int::Arg begin, Int::Arg end) const {
    return Set(detail::slice(value, begin, end));
  }

private:
  detail::Handle value;
};

/// The indices from 0 up to n, each its own score.
inline Set<Int> range(Int::Arg n) { return Set<Int>(detail::range(n)); }

/// Cuts the indices [from, to) into runs of `size`, the last perhaps short, and
/// gives an entry for each, numbered from 0. Its score combines those of the
/// run. `combine` should be associative and commutative, with this identity.
template <typename T, std::invocable<T, T> Combine>
Set<T> segments(Set<T> set, Int::Arg from, Int::Arg to, int size,
                typename T::Arg identity, Combine combine) {
  return Set<T>(detail::segments(
      set.handle(), from, to, size, identity,
      [&](detail::Handle a, detail::Handle b) -> detail::Input {
        return typename T::Arg(combine(T(a), T(b)), from.here);
      }));
}

/// The same set, kept on the chip if it fits. If it is rarely larger than
/// `expect`, saying so saves memory.
template <typename T>
Set<T> compact(Set<T> set, int expect = 0, Here here = Here::current()) {
  return Set<T>(detail::compact(set.handle(), expect, here));
}

/// The n entries of lowest index, or of highest for Ties::High.
template <typename T>
Set<T> first(Set<T> set, Int::Arg n, Ties from = Ties::Low) {
  return Set<T>(detail::first(set.handle(), n, from));
}

/// Keys that put the highest float first, or the lowest, as in
/// `best(set, k, highestFirst())`. By default NaN lies above +inf.
inline auto highestFirst(NanOrder nan = NanOrder::High) {
  return [nan](Entry<Float> e) { return ~key(e.score, nan); };
}
inline auto lowestFirst(NanOrder nan = NanOrder::High) {
  return [nan](Entry<Float> e) { return key(e.score, nan); };
}

/// The n entries of lowest key. From a row, it nearly always takes one read.
template <typename T, typename Key>
Set<T> best(Set<T> set, Int::Arg n, Key key, Ties ties = Ties::Low) {
  return Set<T>(detail::best(set.handle(), n,
                             detail::ofEntry<T, UInt>(key, n.here), ties));
}

/// The entry of n-th lowest key, counting from 1; the key has at most 64 bits.
/// If there is none, its index is -1, and its score NaN or 0. Consecutive calls
/// with one set and key share a read.
template <typename T, typename Key>
Entry<T> kth(Set<T> set, Int::Arg n, Key key, Ties ties = Ties::Low) {
  auto [score, index] =
      detail::kth(set.handle(), n, detail::ofEntry<T, UInt>(key, n.here), ties);
  return {T(score), Int(index)};
}

template <typename T>
Int count(Set<T> set, Here here = Here::current()) {
  return Int(detail::count(set.handle(), here));
}

/// Three 32-bit floats. A program must be right whatever they are.
struct Estimate {
  /// Probably n scores or a few more lie above it, or on a plateau at it.
  Float threshold;
  /// Most of those above it lie in [low, high].
  Float low, high;
};

inline Estimate estimate(Set<Float> set, Int::Arg n) {
  auto [threshold, low, high] = detail::estimate(set.handle(), n);
  return {Float(threshold), Float(low), Float(high)};
}

struct Histogram {
  detail::Handle handle;
};

/// Counts the entries in each of up to 1024 bins. Other bins are left out.
template <typename T, typename Bin>
Histogram histogram(Set<T> set, int bins, Bin bin,
                    Here here = Here::current()) {
  return {detail::histogram(set.handle(), bins,
                            detail::ofEntry<T, Int>(bin, here), {}, here)};
}

/// Sums a weight of 32 or 64 bits instead. It must not be negative, nor the
/// total overflow.
template <typename T, typename Bin, std::invocable<Entry<T>> Weight>
Histogram histogram(Set<T> set, int bins, Bin bin, Weight weight,
                    Here here = Here::current()) {
  return {detail::histogram(set.handle(), bins,
                            detail::ofEntry<T, Int>(bin, here),
                            detail::ofEntry<T, Int>(weight, here), here)};
}

struct Sums {
  detail::Handle handle;
};

/// The running totals, from bin 0 up.
inline Sums scan(Histogram bins, Here here = Here::current()) {
  return {detail::scan(bins.handle, here)};
}

struct Boundary {
  Int bin;
  /// The total of the bins before it, and its own.
  Int before, inside;
};

/// The first bin in which the running total reaches `target`, or else an empty
/// one past the last.
inline Boundary search(Sums sums, Int::Arg target) {
  auto [bin, before, inside] = detail::search(sums.handle, target);
  return {Int(bin), Int(before), Int(inside)};
}

} // namespace topk::dsl

#endif // TOPK_DSL_SET_H
