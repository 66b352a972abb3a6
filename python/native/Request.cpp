#include "Request.h"

#include "topk/Support/Formula.h"

#include <algorithm>

namespace py = pybind11;
using namespace topk;
using namespace topk::python;

std::string_view python::textOf(py::handle string) {
  Py_ssize_t size = 0;
  const char *data = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (!data)
    throw py::error_already_set();
  return {data, static_cast<size_t>(size)};
}

/// One that is too large saturates, and is then refused.
static int64_t integerOf(std::string_view name, py::handle value) {
  if (!PyIndex_Check(value.ptr()))
    refuse<WrongType>(name, std::string("must be an integer, not ") +
                                Py_TYPE(value.ptr())->tp_name);
  Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred())
    throw py::error_already_set();
  return integer;
}

static auto itemsOf(py::handle dictionary) {
  return py::reinterpret_borrow<py::dict>(dictionary);
}

template <typename T>
static std::string_view bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

/// Whether the last dimension has a stride. An empty array's are arbitrary.
static bool isStrided(const DLTensor &tensor) {
  int last = tensor.ndim - 1;
  return last >= 0 && tensor.strides && tensor.strides[last] != 1 &&
         tensor.shape[last] > 1 &&
         std::count(tensor.shape, tensor.shape + last, 0) == 0;
}

Request::Request(Place gpu) : gpu(gpu) {
  // Growing them would show in a launch's host time.
  constexpr size_t kUsualKeyBytes = 256, kUsualMost = 8;
  text.reserve(kUsualKeyBytes);
  arrays.reserve(kUsualMost);
  scalars.reserve(kUsualMost);
}

void Request::addOptions(py::handle options) {
  for (auto [key, value] : itemsOf(options)) {
    std::string_view name = textOf(key);
    if (name == "width")
      width = integerOf(name, value);
    else if (name == "prepare_columns")
      mostColumns = integerOf(name, value);
    else if (name == "prepare_k")
      mostK = integerOf(name, value);
    else if (name == "prepare_divisor")
      rowDivisor = integerOf(name, value);
    else if (PyUnicode_Check(value.ptr()))
      (text.append(name) += '=').append(textOf(value)) += ',';
    else
      (text.append(name) += '#').append(bytesOf(integerOf(name, value)));
  }
}

void Request::addArrays(const Exporter &exporter, py::handle given,
                        bool areOutputs) {
  for (auto [key, array] : itemsOf(given)) {
    if (array.is_none())
      continue;
    std::string_view name = textOf(key);
    DLTensor tensor = exporter.view(name, array, areOutputs, capsules);
    checkDevice(name, tensor.device, gpu);
    arrays.push_back({name, tensor});
    text.append(name) += isStrided(tensor) ? '/' : ':';
    if (isStacked(tensor))
      text += '|';
    text += bytesOf(tensor.dtype);
  }
}

void *Request::addWorkspace(const Exporter &exporter, py::handle array) {
  py::dict named;
  named["workspace"] = array;
  addArrays(exporter, named, /*areOutputs=*/true);
  const DLTensor &tensor = arrays.back().tensor;
  return static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
}

void Request::addScalars(py::handle given) {
  for (auto [key, value] : itemsOf(given)) {
    std::string_view name = textOf(key);
    scalars.push_back(
        PyFloat_Check(value.ptr())
            ? topk_real_argument(nullptr, PyFloat_AsDouble(value.ptr()))
            : topk_integer_argument(nullptr, integerOf(name, value)));
    // Python ends the text with a NUL.
    scalars.back().name = &name.front();
    text.append(name) += ';';
  }
}

py::dict Request::dtypes() const {
  py::dict names;
  for (const auto &[name, tensor] : arrays)
    names[py::str(name)] = dtypeName(tensor.dtype);
  return names;
}

/// The formula of an extent from which a launch's k follows.
static std::optional<Formula> formulaOfK(const topk_extent &extent) {
  return extent.name && givesK(extent.name) ? parseFormula(extent.name)
                                            : std::nullopt;
}

template <typename Range, typename Projection>
static std::optional<size_t>
findPlace(const Range &range, std::string_view name, Projection nameOf) {
  auto found = std::ranges::find(range, name, nameOf);
  return found == range.end() ? std::nullopt
                              : std::optional<size_t>(found - range.begin());
}

bool Request::hasStackedScores() const {
  std::optional<size_t> place = findPlace(arrays, "scores", &Array::name);
  return place && isStacked(arrays[*place].tensor);
}

Recipe Request::makeRecipe(Kernel kernel, const py::dict &renamed,
                           bool isStack) const {
  auto parameterOf = [&](const Array &array) {
    py::str name(array.name);
    return renamed.contains(name) ? textOf(renamed[name]) : array.name;
  };
  Recipe recipe{std::move(kernel)};
  for (const topk_parameter &parameter : recipe.kernel.parameters()) {
    bool isScalar = parameter.role == TOPK_ROLE_SCALAR;
    std::optional<size_t> place =
        isScalar ? findPlace(scalars, parameter.name, &topk_argument::name)
                 : findPlace(arrays, parameter.name, parameterOf);
    Form form = formOf(parameter);
    // One array fills both of these parameters, of which `scores` is the first.
    if (isStack && parameter.name == std::string_view("stack")) {
      recipe.sources.front().form = Form::Shape;
      place = recipe.sources.front().place;
      form = Form::Stack;
    }
    if (place && !isScalar)
      requireType(arrays[*place].name, arrays[*place].tensor.dtype, parameter);
    // A matrix that can have no rows is no more than its width.
    if (place || parameter.rows.value == 0)
      recipe.sources.push_back(
          {parameter, place, formulaOfK(parameter.columns).has_value(), form});
    else if (!parameter.optional)
      refuse<WrongType>(parameter.name,
                        isScalar ? "must be a number" : "must be an array");
  }
  return recipe;
}

bool Request::needsStrides(const Recipe &recipe) const {
  return std::ranges::any_of(recipe.sources, [&](const Recipe::Source &source) {
    const topk_parameter &parameter = source.parameter;
    return parameter.role == TOPK_ROLE_INPUT && !parameter.strided &&
           parameter.columns.value != 1 && source.place &&
           isStrided(arrays[*source.place].tensor);
  });
}

topk_matrix Request::matrixOf(const Recipe::Source &source) const {
  if (!source.place)
    return topk_dense(nullptr, 0, width.value_or(0));
  const auto &[name, tensor] = arrays[*source.place];
  topk_matrix matrix = toMatrix(name, tensor, source.form);
  if (source.isList && width && matrix.columns != *width)
    refuse(name, "must have " + std::to_string(*width) + " columns, but has " +
                     std::to_string(matrix.columns));
  return matrix;
}

std::vector<topk_argument> Request::bind(const Recipe &recipe) const {
  std::vector<topk_argument> arguments;
  arguments.reserve(recipe.sources.size());
  for (const Recipe::Source &source : recipe.sources) {
    const topk_parameter &parameter = source.parameter;
    arguments.push_back(
        parameter.role == TOPK_ROLE_SCALAR
            ? scalars[source.place.value_or(0)]
            : topk_matrix_argument(parameter.name,
                                   static_cast<topk_type>(parameter.type),
                                   matrixOf(source)));
  }
  return arguments;
}

topk_shapes Request::shapes(const Recipe &recipe, Ranges ranges) const {
  std::optional<topk_matrix> first;
  int64_t k = 0;
  for (const Recipe::Source &source : recipe.sources) {
    if (source.parameter.role == TOPK_ROLE_SCALAR)
      continue;
    topk_matrix matrix = matrixOf(source);
    first = first.value_or(matrix);
    for (auto [extent, actual] : {std::pair(source.parameter.rows, matrix.rows),
                                  {source.parameter.columns, matrix.columns}})
      if (std::optional<Formula> formula = formulaOfK(extent))
        k = (actual - formula->offset) / formula->factor;
  }
  auto &[rows, columns, ks] = ranges;
  if (rowDivisor) {
    if (rows)
      rows = {rows->first / *rowDivisor, rows->second / *rowDivisor};
    columns.reset();
  }
  if (mostColumns)
    columns = {0, std::max(*mostColumns, columns ? columns->second : 0)};
  if (mostK)
    ks = {1, std::max(*mostK, columns ? columns->second : 1)};
  return toShapes(ranges, first.value_or(topk_matrix{}), k);
}
