// Tables: small arrays on the chip, which a function of an entry can read.

#ifndef TOPK_DSL_TABLE_H
#define TOPK_DSL_TABLE_H

#include "topk/DSL/Set.h"

namespace topk::dsl {

/// Scalars by index, as `tabulate` and `ranking` make them.
template <typename T>
class Table {
public:
  // The calls of the language wrap the recorder's handles.
  explicit Table(detail::Handle handle) : value(handle) {}

  /// An element, or `otherwise` if there is none.
  T at(Int::Arg index, typename T::Arg otherwise = 0) const {
    return T(detail::element(value, index, otherwise));
  }

  /// The lowest index whose element equals `value`, or -1 if there is none. The
  /// table holds integers of 32 bits. It takes a few steps whatever the size,
  /// so a function of an entry can look its index up in a short list.
  Int find(typename T::Arg value) const {
    return Int(detail::find(this->value, value));
  }

private:
  detail::Variable value;
};

/// A table of up to 8192 elements, each the score of the entry with its index,
/// or else 0. A score has at most 64 bits.
template <typename T>
Table<T> tabulate(Set<T> set, int size,
                  SourceLocation here = SourceLocation::current()) {
  return Table<T>(detail::tabulate(set.handle(), size, here));
}

/// The total of each of a histogram's bins.
inline Table<Int> totals(Histogram bins,
                         SourceLocation here = SourceLocation::current()) {
  return Table<Int>(detail::totals(bins.handle, here));
}

/// Entries in order. The tables hold 0 from `count` on.
template <typename T>
struct Ranking {
  Table<T> scores;
  Table<Int> indices;
  Int count;
};

/// What `best` chooses, lowest key first, but no more than `size` entries,
/// which is at most 1024.
template <typename T, typename Key>
Ranking<T> ranking(Set<T> set, Int::Arg n, int size, Key key,
                   Ties ties = Ties::Low) {
  auto [scores, indices, count] =
      detail::ranking(set.handle(), n, size,
                      detail::ofEntry<T, UInt>(std::move(key), n.here), ties);
  return {Table<T>(scores), Table<Int>(indices), Int(count)};
}

} // namespace topk::dsl

#endif // TOPK_DSL_TABLE_H
