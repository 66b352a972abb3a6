// A kernel's arguments and outputs. No access ever leaves a matrix, and a
// kernel writes only its own row of each.

#ifndef TOPK_DSL_KERNEL_H
#define TOPK_DSL_KERNEL_H

#include "topk/DSL/Set.h"
#include "topk/Support/Extent.h"

#include <string>

namespace topk::dsl {

/// A kernel, as the function that records it. `save` takes one.
struct Program {
  /// Like an argument's: a letter, then letters, digits or '_'.
  std::string name;
  /// Declares the arguments, in order, and does the work on one row.
  std::function<void()> body;
  SourceLocation here = SourceLocation::current();
};

/// Records and checks a program, and returns the text of a `.mlir` file that
/// this and every later release can load. Any thread may call it.
TOPK_EXPORT std::string save(const Program &program);

/// The number of the row that the kernel works on.
inline Int row(SourceLocation here = SourceLocation::current()) {
  return Int(detail::row(here));
}

/// Declares the next argument, a scalar of 32 or 64 bits.
template <typename T>
T argument(std::string_view name, ElementType type,
           SourceLocation here = SourceLocation::current()) {
  return T(detail::scalarArgument(name, T::kKind, type, here));
}

/// What `Matrix::load` gives: the columns [begin, end) of a row.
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
  /// Whether a launch may leave the matrix out. It then has no rows or columns.
  bool optional = false;
};

/// An argument in the device's memory. T is Float, Int or UInt. The program
/// sees an integer of 8 or 16 bits as one of 32, an f8e5m2 as an f16, and an
/// f8e4m3 as an f32; writing narrows it again.
///
/// A matrix that is both read and written is updated in place. Every read then
/// gives what it held at the launch, and the writes take effect at the end, in
/// order. Such a matrix is read only in `row()`, and written outside any branch
/// or loop.
template <typename T>
class Matrix {
public:
  /// Declares the next argument.
  Matrix(std::string_view name, ElementType type, const Layout &layout = {},
         SourceLocation here = SourceLocation::current())
      : value(detail::matrixArgument(name, T::kKind, type, layout, here)) {}

  // The calls of the language unwrap the recorder's handle.
  detail::Handle handle() const { return value; }

  /// Its extents in this launch.
  Int rows(SourceLocation here = SourceLocation::current()) const {
    return Int(detail::rows(value, here));
  }
  Int columns(SourceLocation here = SourceLocation::current()) const {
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

  /// Writes each entry's score to its column of the kernel's row. The other
  /// columns keep their contents.
  template <typename U>
  void store(Set<U> set,
             SourceLocation here = SourceLocation::current()) const {
    static_assert(std::is_same_v<T, U>, "map the scores to the matrix's kind");
    detail::store(value, set.handle(), here);
  }

  /// Writes one column of the kernel's row, if the matrix has it.
  void write(Int::Arg column, typename T::Arg element) const {
    detail::write(value, column, element);
  }

private:
  detail::Variable value;
};

/// An output named "trace". Each row gets four
/// int32: its last label or 0, the size of its largest compacted set, how many
/// such sets overflowed, and how many sweeps read global memory.
class Trace {
public:
  /// Declares the next argument.
  explicit Trace(SourceLocation here = SourceLocation::current())
      : Trace({"trace", ElementType::I32, {.columns = 4}, here}, here) {}
  /// Makes a trace of a matrix of int32 that the program has declared itself.
  explicit Trace(Matrix<Int> matrix,
                 SourceLocation here = SourceLocation::current())
      : value(detail::trace(matrix.handle(), here)) {}

  /// Labels the path that the row takes. The last label stands.
  void note(int32_t label,
            SourceLocation here = SourceLocation::current()) const {
    detail::note(value, label, here);
  }

  /// Has each selection label the path that it takes, as docs/contract.md
  /// lists.
  void followSelections(SourceLocation here = SourceLocation::current()) const {
    detail::notePaths(value, here);
  }

private:
  detail::Variable value;
};

/// A list of entries that fills the row of some outputs. It is as long as the
/// first is wide; it drops what comes later, and pads what remains. If only
/// some of one append fit, which ones is unspecified.
template <typename T>
class Sink {
public:
  /// One output, written as `{matrix, element, padding}`. `element` is a
  /// function of an Entry<T>, and gives what that entry writes to `matrix`.
  struct Output : detail::Output {
    template <typename U, typename Element>
    Output(Matrix<U> matrix, Element element, typename U::Arg padding)
        : detail::Output{matrix.handle(), padding,
                         detail::ofEntry<T, U>(element, padding.here)} {}
  };

  /// An empty list, which takes subsets of `whole`. Declare it outside any
  /// branch or loop.
  Sink(Set<T> whole, const std::vector<Output> &outputs,
       SourceLocation here = SourceLocation::current())
      : whole(whole),
        value(detail::sink(whole.handle(), {outputs.begin(), outputs.end()},
                           here)) {}

  /// Has the list written in order of key, lowest first. It comes before any
  /// append, and the first output must hold integers of 32 or 64 bits.
  template <typename Key>
  void sortBy(Key key, Ties ties = Ties::Low,
              SourceLocation here = SourceLocation::current()) const {
    detail::sort(value, whole.handle(), detail::ofEntry<T, UInt>(key, here),
                 ties, here);
  }

  /// Makes the entry of index i stand for `factor` entries in a row, with the
  /// indices from i * `factor` up; the list then holds fewer. The indices
  /// [from, to) follow the last, with a score of 0. It comes before any append.
  /// A factor that only the kernel knows counts as 1 if it is less.
  void expand(Int::Arg factor, Int::Arg from = 0, Int::Arg to = 0) const {
    detail::expand(value, factor, from, to);
  }

  /// Adds the entries of `set` after those already there.
  template <typename U>
  void append(Set<U> set,
              SourceLocation here = SourceLocation::current()) const {
    static_assert(std::is_same_v<T, U>, "map the scores to the sink's kind");
    detail::append(value, set.handle(), here);
  }

private:
  Set<T> whole;
  detail::Variable value;
};

/// Lists a set's indices in no order, padded with -1. Like a sink, it stands
/// outside any branch or loop.
template <typename T, typename Index>
void writeList(Set<T> set, Matrix<Index> indices,
               SourceLocation here = SourceLocation::current()) {
  constexpr bool kTakesIndices = std::is_same_v<Index, Int>;
  static_assert(kTakesIndices, "the indices go to a Matrix<Int>");
  if constexpr (kTakesIndices)
    Sink<T>(set, {{indices, [](Entry<T> e) { return e.index; }, -1}}, here)
        .append(set, here);
}

/// The same, with the scores beside the indices, and `padding` beside each -1.
template <typename T, typename Index, typename Score>
void writeList(Set<T> set, Matrix<Index> indices, Matrix<Score> scores,
               typename T::Arg padding) {
  constexpr bool kFit = std::is_same_v<Index, Int> && std::is_same_v<Score, T>;
  static_assert(kFit, "indices go to a Matrix<Int>, then scores to their kind");
  if constexpr (kFit)
    Sink<T>(set,
            {{indices, [](Entry<T> e) { return e.index; }, -1},
             {scores, [](Entry<T> e) { return e.score; }, padding}},
            padding.here)
        .append(set, padding.here);
}

} // namespace topk::dsl

#endif // TOPK_DSL_KERNEL_H
