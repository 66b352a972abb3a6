// Makes a topk_kernel's arguments from the arrays and the scalars of a call.

#ifndef TOPK_PYTHON_NATIVE_REQUEST_H
#define TOPK_PYTHON_NATIVE_REQUEST_H

#include "Exporter.h"
#include "topk/topk.hpp"

namespace topk::python {

/// A kernel, and where a call has each of its arguments. It serves every call
/// whose request has the same key.
struct Recipe {
  struct Source {
    topk_parameter parameter;
    /// The place among the call's arrays or scalars, if it is there.
    std::optional<size_t> place;
    /// Whether its columns follow from k.
    bool isList;
    Form form;
  };

  Kernel kernel;
  std::vector<Source> sources;
};

/// It holds views, so the dictionaries' contents must outlive it.
class Request {
public:
  explicit Request(Place gpu);

  /// Four options are about one call, and not about the program. `width` is
  /// the columns that a list of results must have. `prepare_columns` and
  /// `prepare_k` are for a call in which an argument's value decides that
  /// extent: preparing then covers every value up to theirs.
  /// `prepare_divisor` is for a launch with one row for that many of those that
  /// are being prepared for, and with columns of its own.
  void addOptions(pybind11::handle options);
  void addArrays(const Exporter &exporter, pybind11::handle arrays,
                 bool areOutputs);
  void addScalars(pybind11::handle scalars);
  /// Adds one more output, and returns its address.
  void *addWorkspace(const Exporter &exporter, pybind11::handle array);

  /// All that decides the kernel and the arguments' order, but for the source.
  std::string_view key() const { return text; }

  /// The name of each array's dtype, by the array's name.
  pybind11::dict dtypes() const;

  /// Checks the arrays' types. `renamed` has the parameter of each array whose
  /// name is another. `isStack` is for a selection whose scores are stacked.
  Recipe makeRecipe(Kernel kernel, const pybind11::dict &renamed,
                    bool isStack = false) const;

  bool hasStackedScores() const;

  /// Whether an input has a column stride that its parameter does not allow.
  bool needsStrides(const Recipe &recipe) const;

  /// In the order of the parameters.
  std::vector<topk_argument> bind(const Recipe &recipe) const;

  topk_shapes shapes(const Recipe &recipe, Ranges ranges) const;

private:
  struct Array {
    std::string_view name;
    DLTensor tensor;
  };

  topk_matrix matrixOf(const Recipe::Source &source) const;

  Place gpu;
  std::string text;
  std::vector<Array> arrays;
  std::vector<pybind11::capsule> capsules;
  std::vector<topk_argument> scalars;
  std::optional<int64_t> width, mostColumns, mostK, rowDivisor;
};

/// Quicker than pybind11's cast. A launch's host time is mostly such steps.
std::string_view textOf(pybind11::handle string);

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_REQUEST_H
