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

const DLTensor &KernelRequest::tensorNamed(std::string_view name) const {
  auto found = std::ranges::find(arrays, name, &Array::name);
  if (found == arrays.end())
    refuse<WrongType>(name, "must be an array");
  return found->tensor;
}

std::string_view KernelRequest::optionValue(std::string_view name,
                                            std::string_view value) const {
  for (auto [word, kind] : {std::pair{"float", Kind::Float},
                            {"integer", Kind::Integer},
                            {"number", Kind::Number}})
    if (value == word)
      return optionWord(readType(name, tensorNamed(name).dtype, kind));
  return value;
}

topk_matrix KernelRequest::matrixFor(const topk_parameter &parameter) const {
  const DLTensor &tensor = tensorNamed(parameter.name);
  requireType(parameter.name, tensor.dtype, parameter.type);
  return toMatrix(parameter.name, tensor,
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
