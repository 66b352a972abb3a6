// A kernel's arguments and outputs. No access ever leaves a matrix, and a
// kernel writes only its own row of each.

#ifndef TOPK_DSL_KERNEL_H
#define TOPK_DSL_KERNEL_H

#include "topk/DSL/Set.h"
#include "topk/Support/Extent.h"

#include <string>

namespace topk::dsl {

struct Program {
  /// Like an argument's: a letter, then letters, digits or '_'.
  std::string name;
  /// Declares the arguments, in order, and does the work on one row.
  std::function<void()> body;
  Here here = Here::current();
};

/// Records and checks a program, and returns the text of a `.mlir` file that
/// this and every later release can load. Any thread may call it.
TOPK_EXPORT std::string save(const Program &program);

/// The number of the row that the kernel works on.
inline Int row(Here here = Here::current()) { return Int(detail::row(here)); }

/// Declares the next argument, a scalar of 32 or 64 bits.
template <typename T>
T argument(std::string_view name, ElementType type,
           Here here = Here::current()) {
  return T(detail::scalarArgument(name, T::kKind, type, here));
}

template <typename T>
struct Window {
  Set<T> entries;
  /// The bounds, clamped to the row.
  Int begin, end;
};

/// What a launch requires of a matrix. The first matrix gives the launch its
/// rows, and an extent named "k" tells the planner how much a row selects.
struct Layout {
  Extent rows = "rows";
  Extent columns = kAnyExtent;
  /// Whether the column stride may be other than 1, which is slower.
  bool strided = false;
};

/// An input or an output, but not both. The program sees each element as its
/// valueType: an 8-bit integer, say, is read and written as a 32-bit one.
template <typename T>
class Matrix {
public:
  /// Declares the next argument.
  Matrix(std::string_view name, ElementType type, const Layout &layout = {},
         Here here = Here::current())
      : value(detail::matrixArgument(name, T::kKind, type, layout, here)) {}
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

/// Declares the next argument, an output named "trace". Each row gets four
/// int32: its last label or 0, the size of its largest compacted set, how many
/// such sets overflowed, and how many sweeps read global memory.
class Trace {
public:
  explicit Trace(Here here = Here::current()) : value(detail::trace(here)) {}

  /// Labels the path that the row takes. The last label stands.
  void note(int32_t label, Here here = Here::current()) const {
    detail::note(value, label, here);
  }

  /// Has each selection label the path that it takes, as docs/contract.md
  /// lists.
  void followSelections(Here here = Here::current()) const {
    detail::notePaths(value, here);
  }

private:
  detail::Handle value;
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
  /// append, and the first output must hold integers of 32 or 64 bits.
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

/// Lists a set's indices in no order, padded with -1. Like a sink, it stands
/// outside any branch or loop.
template <typename T>
void writeList(Set<T> set, Matrix<Int> indices, Here here = Here::current()) {
  Sink<T>(set, {{indices, [](Entry<T> e) { return e.index; }, -1}}, here)
      .append(set, here);
}

/// The same, with the scores beside the indices.
template <typename T>
void writeList(Set<T> set, Matrix<Int> indices, Matrix<T> scores,
               typename T::Arg padding) {
  Sink<T>(set,
          {{indices, [](Entry<T> e) { return e.index; }, -1},
           {scores, [](Entry<T> e) { return e.score; }, padding}},
          padding.here)
      .append(set, padding.here);
}

} // namespace topk::dsl

#endif // TOPK_DSL_KERNEL_H
