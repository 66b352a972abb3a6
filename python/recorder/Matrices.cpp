// The calls of Kernel.h and Groups.h.

#include "Calls.h"
#include "topk/DSL/Embedding.h"

#include <pybind11/stl.h>

using namespace topk;
using namespace topk::dsl;
using namespace topk::python;

/// Each output is a tuple of a matrix, a function of an entry, and padding.
template <typename T>
static std::vector<typename Sink<T>::Output> toOutputs(const Given &outputs) {
  std::vector<typename Sink<T>::Output> converted;
  for (py::handle output : outputs.get()) {
    auto [matrix, element, padding] = output.cast<std::array<py::object, 3>>();
    Given(matrix).visit<Matrix>([&]<typename U>(const Matrix<U> &own) {
      converted.emplace_back(own, Given(element).toEntryFunction<U>(),
                             Given(padding));
    });
  }
  return converted;
}

/// Calls `declare` with the narrowest kind of scalar that holds every element.
template <typename Function>
static py::object withTypeOf(ElementType type, const Function &declare) {
  Kind integer =
      isUnsigned(type) && byteSize(type) >= 4 ? Kind::UInt : Kind::Int;
  return withNumberType(isFloat(type) ? Kind::Float : integer, declare);
}

static void defineArguments(Calls &calls) {
  calls.define("argument", [](const Given &name, ElementType type) {
    return withTypeOf(type, [&]<typename T>(std::type_identity<T>) {
      return toPython(argument<T>(name.get().cast<std::string>(), type));
    });
  });
  calls.define("matrix", [](const Given &name, ElementType type) {
    return withTypeOf(type, [&]<typename T>(std::type_identity<T>) {
      return toPython(Matrix<T>(name.get().cast<std::string>(), type));
    });
  });
  calls.defineOn<Matrix>("set_layout", [](auto matrix, const Given &layout) {
    auto [rows, columns, strided, optional] =
        layout.get().cast<std::tuple<Extent, Extent, bool, bool>>();
    detail::setLayout(matrix.handle(), {rows, columns, strided, optional});
  });
  calls.defineOn<Matrix>("replace_by_columns", [](auto matrix, Int argument) {
    detail::replaceByColumns(argument.handle(), matrix.handle());
  });
}

static void defineAccesses(Calls &calls) {
  calls.define("row", [] { return row(); });
  calls.defineOn<Matrix>("rows", [](auto matrix) { return matrix.rows(); });
  calls.defineOn<Matrix>("columns",
                         [](auto matrix) { return matrix.columns(); });
  calls.defineOn<Matrix>("at", [](auto matrix, Int::Arg row, Int::Arg column,
                                  const Given &otherwise) {
    return matrix.at(row, column, otherwise);
  });
  calls.defineOn<Matrix>(
      "load", [](auto matrix, Int::Arg row, Int::Arg from, Int::Arg to) {
        auto [entries, begin, end] = matrix.load(row, from, to);
        return toTuple(entries, begin, end);
      });
  calls.defineOn<Matrix>("store",
                         []<typename T>(Matrix<T> matrix, const Given &set) {
                           matrix.template store<T>(set);
                         });
  calls.defineOn<Matrix>(
      "write", [](auto matrix, Int::Arg column, const Given &element) {
        matrix.write(column, element);
      });

  calls.define("trace", [](Matrix<Int> matrix) { return Trace(matrix); });
  calls.define("note", [](Trace trace, int label) { trace.note(label); });
  calls.define("follow_selections",
               [](Trace trace) { trace.followSelections(); });
}

static void defineLists(Calls &calls) {
  calls.defineOn<Set>("sink",
                      []<typename T>(Set<T> whole, const Given &outputs) {
                        return Sink<T>(whole, toOutputs<T>(outputs));
                      });
  calls.defineOn<Sink>("sort_by", [](auto sink, const Given &key, Ties ties) {
    sink.sortBy(key.toEntryFunction<UInt>(), ties);
  });
  calls.defineOn<Sink>("expand",
                       [](auto sink, Int::Arg factor, Int::Arg from,
                          Int::Arg to) { sink.expand(factor, from, to); });
  calls.defineOn<Sink>("append",
                       []<typename T>(Sink<T> sink, const Given &set) {
                         sink.template append<T>(set);
                       });
  calls.defineOn<Set>(
      "write_groups",
      []<typename T>(Set<T> set, int bins, const Given &bin, Int::Arg blockSize,
                     const Given &outputs, const Given &heads) {
        auto [size, starts] =
            writeGroups(set, bins, bin.toEntryFunction<Int>(), blockSize,
                        toOutputs<T>(outputs), toOutputs<T>(heads));
        return toTuple(size, starts);
      });
}

void python::defineMatrixCalls(Calls &calls) {
  defineArguments(calls);
  defineAccesses(calls);
  defineLists(calls);
}
