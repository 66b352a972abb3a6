// Makes a topk_kernel's arguments from arrays and scalars, given by name.

#ifndef TOPK_PYTHON_NATIVE_KERNELREQUEST_H
#define TOPK_PYTHON_NATIVE_KERNELREQUEST_H

#include "Tensors.h"

#include <span>
#include <vector>

namespace topk::python {

/// Each name must outlive the request, and be followed by a NUL.
class KernelRequest {
public:
  using Parameters = std::span<const topk_parameter>;

  explicit KernelRequest(Place gpu);

  void addArray(std::string_view name, const DLTensor &tensor);
  void addScalar(const topk_argument &scalar) { arguments.push_back(scalar); }

  /// The word for a shipped program's option. "float", "integer" and "number"
  /// stand for the type of the array of that name, which must be of that kind.
  std::string_view optionValue(std::string_view name,
                               std::string_view value) const;

  /// Whether an input has a column stride that its parameter does not allow.
  bool needsStrides(Parameters parameters) const;

  /// Returns the arguments, once the arrays' types are known to be right.
  const std::vector<topk_argument> &bind(Parameters parameters);

  topk_shapes shapes(Parameters parameters, const Ranges &ranges) const;

private:
  struct Array {
    std::string_view name;
    DLTensor tensor;
  };

  const DLTensor &tensorNamed(std::string_view name) const;
  topk_matrix matrixFor(const topk_parameter &parameter) const;

  Place gpu;
  std::vector<Array> arrays;
  std::vector<topk_argument> arguments;
};

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_KERNELREQUEST_H
