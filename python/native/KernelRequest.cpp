#include "KernelRequest.h"

#include <algorithm>

using namespace topk::python;

KernelRequest::KernelRequest(Place gpu) : gpu(gpu) {
  // Growing them would show in a launch's host time.
  constexpr size_t kUsualMost = 8;
  arrays.reserve(kUsualMost);
  arguments.reserve(kUsualMost);
}

void KernelRequest::addArray(std::string_view name, const DLTensor &tensor) {
  checkDevice(name, tensor.device, gpu);
  arrays.push_back({name, tensor});
}

const KernelRequest::Array *
KernelRequest::findArray(std::string_view name) const {
  auto found = std::ranges::find(arrays, name, &Array::name);
  return found == arrays.end() ? nullptr : &*found;
}

std::string_view KernelRequest::optionValue(std::string_view name,
                                            std::string_view value) const {
  const Array *array = findArray(name);
  if (!array)
    return value;
  Kind kind = Kind::Number;
  if (value != "number")
    kind = value == "float" ? Kind::Float : Kind::Integer;
  return optionWord(readType(name, array->tensor.dtype, kind));
}

topk_matrix KernelRequest::matrixFor(const topk_parameter &parameter) const {
  const Array *array = findArray(parameter.name);
  if (!array)
    refuse<WrongType>(parameter.name, "must be an array");
  requireType(array->name, array->tensor.dtype, parameter.type);
  return toMatrix(array->name, array->tensor,
                  parameter.columns.value == 1 ? Form::Column : Form::Matrix);
}

bool KernelRequest::needsStrides(Parameters parameters) const {
  return std::ranges::any_of(parameters, [&](const topk_parameter &parameter) {
    if (parameter.role != TOPK_ROLE_INPUT || parameter.strided)
      return false;
    topk_matrix matrix = matrixFor(parameter);
    // An empty array's strides are arbitrary.
    return matrix.rows > 0 && matrix.columns > 1 && matrix.column_stride != 1;
  });
}

const std::vector<topk_argument> &KernelRequest::bind(Parameters parameters) {
  for (const topk_parameter &parameter : parameters)
    if (parameter.role != TOPK_ROLE_SCALAR)
      arguments.push_back(topk_matrix_argument(
          parameter.name, static_cast<topk_type>(parameter.type),
          matrixFor(parameter)));
  return arguments;
}

static bool isK(const topk_extent &extent) {
  return extent.name && std::string_view(extent.name) == "k";
}

topk_shapes KernelRequest::shapes(Parameters parameters,
                                  const Ranges &ranges) const {
  std::optional<topk_matrix> first;
  int64_t k = 0;
  for (const topk_parameter &parameter : parameters) {
    if (parameter.role == TOPK_ROLE_SCALAR)
      continue;
    topk_matrix matrix = matrixFor(parameter);
    first = first.value_or(matrix);
    if (isK(parameter.rows))
      k = matrix.rows;
    if (isK(parameter.columns))
      k = matrix.columns;
  }
  return toShapes(ranges, first.value_or(topk_matrix{}), k);
}
