// A kernel's arguments and outputs. No access ever leaves a matrix, and a
// kernel writes only its own row of each.

#ifndef TOPK_DSL_KERNEL_H
#define TOPK_DSL_KERNEL_H

#include "topk/DSL/Set.h"

#include <string>

namespace topk::dsl {

struct Program {
  std::string name;
  /// Declares the arguments, in order, and does the work on one row.
  std::function<void()> body;
  Here here = Here::current();
};

/// The number of the row that the kernel works on.
inline Int row(Here here = Here::current()) { return Int(detail::row(here)); }

/// Declares the next argument, a scalar of 32 or 64 bits.
template <typename T>
T argument(ElementType type, Here here = Here::current()) {
  return T(detail::scalarArgument(T::kKind, type, here));
}

template <typename T>
struct Window {
  Set<T> entries;
  /// The bounds, clamped to the row.
  Int begin, end;
};

enum class Columns { Adjacent, Strided };

/// An input or an output, but not both.
template <typename T>
class Matrix {
public:
  /// Declares the next argument.
  explicit Matrix(ElementType type, Columns columns = Columns::Adjacent,
                  Here here = Here::current())
      : value(detail::matrixArgument(T::kKind, type,
                                     columns == Columns::Strided, here)) {}
  detail::Handle handle() const { return value; }

  Int rows(Here here = Here::current()) const {
    return Int(detail::rows(value, here));
  }
  Int columns(Here here = Here::current()) const {
    return Int(detail::columns(value, here));
  }

  /// An element, or `otherwise` if there is none.
  T at(Int::Arg row, Int::Arg column, typename T::Arg otherwise) const {
    return T(detail::gather(value, row, column, otherwise));
  }

  /// The columns [from, to) of a row. The bounds may be any 64-bit integers.
  Window<T> load(Int::Arg row, Int::Arg from = 0,
                 Int::Arg to = INT64_MAX) const {
    auto [set, begin, end] = detail::load(value, row, from, to);
    return {Set<T>(set), Int(begin), Int(end)};
  }

  /// Writes each entry's score to its column.
  void store(Set<T> set, Here here = Here::current()) const {
    detail::store(value, set.handle(), here);
  }

  void write(Int::Arg column, typename T::Arg element) const {
    detail::write(value, column, element);
  }

private:
  detail::Handle value;
};

/// Declares the next argument, a matrix with a RowTrace in each row.
class Trace {
public:
  explicit Trace(Here here = Here::current())
      : matrix(ElementType::I32, Columns::Adjacent, here) {}

  /// Labels the path that the row takes. The last label stands.
  void note(int32_t label, Here here = Here::current()) const {
    detail::note(matrix.handle(), label, here);
  }

private:
  Matrix<Int> matrix;
};

/// A list of entries that fills the row of some outputs. It is as long as the
/// first is wide; it drops what comes later, and pads what remains. If only
/// some of one append fit, which ones is unspecified.
template <typename T>
class Sink {
public:
  struct Output : detail::Output {
    /// `element` gives what an entry writes to `matrix`.
    template <typename U, typename Element>
    Output(Matrix<U> matrix, Element element, typename U::Arg padding)
        : detail::Output{matrix.handle(), padding,
                         detail::ofEntry<T, U>(element, padding.here)} {}
  };

  /// It takes subsets of `whole`. Declare it outside any branch or loop.
  Sink(Set<T> whole, const std::vector<Output> &outputs,
       Here here = Here::current())
      : whole(whole),
        value(detail::sink(whole.handle(), {outputs.begin(), outputs.end()},
                           here)) {}

  /// Has the list written in order of key, lowest first. It comes before any
  /// append, and the first output must hold integers.
  template <typename Key>
  void sortBy(Key key, Ties ties = Ties::Low,
              Here here = Here::current()) const {
    detail::sort(value, whole.handle(), detail::ofEntry<T, UInt>(key, here),
                 ties, here);
  }

  /// Makes the entry of index i stand for `factor` entries in a row, with the
  /// indices from i * `factor` up; the list then holds fewer. The indices
  /// [from, to) follow the last, with a score of 0. It comes before any append.
  void expand(int factor, Int::Arg from = 0, Int::Arg to = 0) const {
    detail::expand(value, factor, from, to);
  }

  void append(Set<T> set, Here here = Here::current()) const {
    detail::append(value, set.handle(), here);
  }

private:
  Set<T> whole;
  detail::Handle value;
};

} // namespace topk::dsl

#endif // TOPK_DSL_KERNEL_H
