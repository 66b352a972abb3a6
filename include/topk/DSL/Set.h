// Sets of entries, and what measures them.
//
// A function of an entry may be evaluated any number of times, on any entries.
// It can compute scalars and read inputs, and nothing else.

#ifndef TOPK_DSL_SET_H
#define TOPK_DSL_SET_H

#include "topk/DSL/Scalar.h"

#include <type_traits>
#include <utility>

namespace topk::dsl {

/// One member of a set. T is Float, Int or UInt.
template <typename T>
struct Entry {
  T score;
  /// The column that the entry came from.
  Int index;
};

namespace detail {

/// Stands for the result of a function that cannot take the entry.
struct NoResult {};

template <typename Function, typename T>
auto resultOf(int)
    -> decltype(std::declval<const Function &>()(std::declval<Entry<T>>()));
template <typename, typename>
NoResult resultOf(...);

template <typename Function, typename T>
using ResultOf = std::remove_cvref_t<decltype(resultOf<Function, T>(0))>;

/// Erases the types of a function from Entry<T> to Result. A mistaken function
/// fails one assertion, and is not called, which would add more errors.
template <typename T, typename Result, typename Function>
EntryFunction ofEntry(Function function, SourceLocation here) {
  using Given = ResultOf<Function, T>;
  constexpr Kind kWanted = Result::kKind;
  if constexpr (kFits<Given, kWanted>) {
    return [function = std::move(function), here](Handle score,
                                                  Handle index) -> Input {
      return
          typename Result::Arg(function(Entry<T>{T(score), Int(index)}), here);
    };
  } else if constexpr (!Operand<Given>) {
    constexpr bool kTakesEntry = !std::is_same_v<Given, NoResult>;
    static_assert(kTakesEntry,
                  "the function must take the set's Entry<T>, or auto");
    static_assert(!kTakesEntry, "the function must return a scalar");
    return {};
  } else {
    constexpr bool kBool = kWanted == Kind::Bool, kInt = kWanted == Kind::Int,
                   kUInt = kWanted == Kind::UInt;
    static_assert(!kBool, "a filter must return a Bool, such as e.score > 0");
    static_assert(!kUInt, "the function must return a UInt; for a key from a "
                          "Float, wrap it in highestFirst or lowestFirst");
    static_assert(!kInt, "the function must return an Int; use toInt or asInt");
    static_assert(kBool || kInt || kUInt,
                  "the function must return a Float; use toFloat");
    return {};
  }
}

} // namespace detail

/// Entries with distinct indices, in no order. Making one costs nothing: the
/// work is done by whatever consumes it.
template <typename T>
class Set {
public:
  // The calls of the language wrap and unwrap the recorder's handles.
  explicit Set(detail::Handle handle) : value(handle) {}
  detail::Handle handle() const { return value; }

  /// The entries for which `keep`, a function of an Entry<T>, gives true.
  template <typename Predicate>
  Set filter(Predicate keep,
             SourceLocation here = SourceLocation::current()) const {
    return Set(
        detail::filter(value, detail::ofEntry<T, Bool>(keep, here), here));
  }

  /// The same indices, with the scores that `function` gives for each Entry<T>.
  /// The result is a Set of Float, Int or UInt, as the function returns. If it
  /// returns a literal, the set can be stored to a matrix of any width.
  template <typename Function>
  auto map(Function function,
           SourceLocation here = SourceLocation::current()) const {
    using Given = detail::ResultOf<Function, T>;
    using U = std::conditional_t<detail::Operand<Given>,
                                 Scalar<detail::kindOf<Given>()>, T>;
    constexpr bool kIsNumber = detail::isNumber(U::kKind);
    static_assert(kIsNumber, "a score cannot be a Bool; use filter or select");
    return Set<U>(
        detail::map(value, detail::ofEntry<T, U>(function, here), here));
  }

  /// The entries with an index in [begin, end). The others are not even read.
  Set slice(Int::Arg begin, Int::Arg end) const {
    return Set(detail::slice(value, begin, end));
  }

private:
  detail::Variable value;
};

/// The indices from 0 up to n, each its own score.
inline Set<Int> range(Int::Arg n) { return Set<Int>(detail::range(n)); }

/// Cuts the indices [from, to) into runs of `size`, the last perhaps short, and
/// gives an entry for each, numbered from 0. Its score combines those of the
/// run. `combine` should be associative and commutative, with this identity.
/// A constant size is from 1 to 2^24. One that only the kernel knows counts as
/// 1 if it is less, and gives the same result as that constant would.
template <typename T, std::invocable<T, T> Combine>
Set<T> segments(Set<T> set, Int::Arg from, Int::Arg to, Int::Arg size,
                typename T::Arg identity, Combine combine) {
  return Set<T>(detail::segments(
      set.handle(), from, to, size, identity,
      [&](detail::Handle a, detail::Handle b) -> detail::Input {
        return typename T::Arg(combine(T(a), T(b)), from.here);
      }));
}

/// The same set, kept on the chip if it fits, so that its consumers need not
/// read the row again. If it is rarely larger than
/// `expect`, saying so saves memory.
template <typename T>
Set<T> compact(Set<T> set, int expect = 0,
               SourceLocation here = SourceLocation::current()) {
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

/// The same keys, for a Float that `measure` computes from each entry, as in
/// `highestFirst([](auto e) { return abs(e.score); })`.
template <typename Measure>
auto highestFirst(Measure measure, NanOrder nan = NanOrder::High) {
  return [=](auto e) -> decltype(void(measure(e)), UInt(0)) {
    return ~key(measure(e), nan);
  };
}
template <typename Measure>
auto lowestFirst(Measure measure, NanOrder nan = NanOrder::High) {
  return [=](auto e) -> decltype(void(measure(e)), UInt(0)) {
    return key(measure(e), nan);
  };
}

/// The n entries of lowest key, or all of them if there are fewer. `key` gives
/// a UInt for each Entry<T>, and `ties` says which index wins among equal keys.
/// From a row, it nearly always takes one read.
template <typename T, typename Key>
Set<T> best(Set<T> set, Int::Arg n, Key key, Ties ties = Ties::Low) {
  return Set<T>(detail::best(set.handle(), n,
                             detail::ofEntry<T, UInt>(key, n.here), ties));
}

/// The entry of n-th lowest key, counting from 1; the key has at most 64 bits.
/// If there is none, its index is -1, and its score NaN or 0. Consecutive calls
/// with one set and key share a read, and one for n + 1 right after one for n
/// costs little more.
template <typename T, typename Key>
Entry<T> kth(Set<T> set, Int::Arg n, Key key, Ties ties = Ties::Low) {
  auto [score, index] = detail::kth(
      set.handle(), n, detail::ofEntry<T, UInt>(std::move(key), n.here), ties);
  return {T(score), Int(index)};
}

/// The number of entries.
template <typename T>
Int count(Set<T> set, SourceLocation here = SourceLocation::current()) {
  return Int(detail::count(set.handle(), here));
}

/// What `estimate` gives: three 32-bit floats. A program must be right whatever
/// they are.
struct Estimate {
  /// Probably n scores or a few more lie above it, or on a plateau at it.
  Float threshold;
  /// Most of those above it lie in [low, high].
  Float low, high;
};

/// Guesses, from a sample, a score that about n entries beat.
inline Estimate estimate(Set<Float> set, Int::Arg n) {
  auto [threshold, low, high] = detail::estimate(set.handle(), n);
  return {Float(threshold), Float(low), Float(high)};
}

/// A total for each bin, which `scan` takes.
struct Histogram {
  detail::Variable handle;
};

/// Counts the entries in each of up to 1024 bins. `bin` gives an Int for each
/// Entry<T>; an entry outside [0, bins) is left out.
template <typename T, typename Bin>
Histogram histogram(Set<T> set, int bins, Bin bin,
                    SourceLocation here = SourceLocation::current()) {
  return {detail::histogram(set.handle(), bins,
                            detail::ofEntry<T, Int>(bin, here), {}, here)};
}

/// Sums a weight for each entry instead of counting it. The weight is an Int of
/// 32 or 64 bits. It must not be negative, nor the total overflow.
template <typename T, typename Bin, typename Weight>
Histogram histogram(Set<T> set, int bins, Bin bin, Weight weight,
                    SourceLocation here = SourceLocation::current()) {
  return {detail::histogram(set.handle(), bins,
                            detail::ofEntry<T, Int>(bin, here),
                            detail::ofEntry<T, Int>(weight, here), here)};
}

/// A histogram's running totals, which `search` takes.
struct Sums {
  detail::Variable handle;
};

/// The running totals, from bin 0 up.
inline Sums scan(Histogram bins,
                 SourceLocation here = SourceLocation::current()) {
  return {detail::scan(bins.handle, here)};
}

/// What `search` finds.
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
