// Reads DLPack's tensors in the C API's terms. A refusal begins with the name.

#ifndef TOPK_PYTHON_NATIVE_TENSORS_H
#define TOPK_PYTHON_NATIVE_TENSORS_H

#include "topk/topk.h"

#include <dlpack/dlpack.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

namespace topk::python {

/// Python's TypeError. std::invalid_argument is its ValueError.
struct WrongType : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Error = std::invalid_argument>
[[noreturn]] void refuse(std::string_view name, const std::string &problem) {
  throw Error(std::string(name) + " " + problem);
}

/// A GPU's ordinal; without one, the host.
using Place = std::optional<int>;

void checkDevice(std::string_view name, DLDevice device, Place gpu);

/// Codes of DLPack 1, which Debian 12's header predates.
constexpr uint8_t kBool = 6, kFloat8E4M3 = 10, kFloat8E5M2 = 12;

/// A type as Python spells it, such as "float32". The first takes a topk_type.
const char *dtypeName(int32_t type);
std::string dtypeName(DLDataType type);

/// An input of uint8 also takes bools.
void requireType(std::string_view name, DLDataType given,
                 const topk_parameter &wanted);

enum class Form {
  /// Its last dimension gives the columns, and the others give the rows.
  Matrix,
  /// All of its elements make one column.
  Column,
  /// For a tensor that `isStacked`: the `stack` of a selection, and its
  /// `scores`, which give only the shape.
  Stack,
  Shape,
};

inline Form formOf(const topk_parameter &parameter) {
  return parameter.columns.value == 1 ? Form::Column : Form::Matrix;
}

/// Whether its rows are not evenly spaced, but are runs of the rows of a
/// matrix. That is so when the middle dimension of a dense tensor has been
/// moved last.
bool isStacked(const DLTensor &tensor);

topk_matrix toMatrix(std::string_view name, const DLTensor &tensor, Form form);

/// Inclusive bounds; without them, a call's own value.
using Range = std::optional<std::pair<int64_t, int64_t>>;
/// For rows, columns and k.
using Ranges = std::tuple<Range, Range, Range>;

topk_shapes toShapes(const Ranges &ranges, const topk_matrix &first, int64_t k);

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_TENSORS_H
