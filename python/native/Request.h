// Fills the C API's structs from options and arrays that are given by name.

#ifndef TOPK_PYTHON_NATIVE_REQUEST_H
#define TOPK_PYTHON_NATIVE_REQUEST_H

#include "topk/topk.h"

#include <dlpack/dlpack.h>

#include <optional>
#include <stdexcept>
#include <string_view>

namespace topk::python {

/// Python's TypeError. std::invalid_argument is its ValueError.
struct WrongType : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The names are those of the structs' fields, and each message begins with
/// one. The arrays' types give the options that describe them.
class Request {
public:
  /// `gpu` is where the arrays must be; without it, they are on the host.
  explicit Request(std::optional<int> gpu) : gpu(gpu) {}

  /// Beside the fields, `width` is the columns that the indices must have.
  void setOption(std::string_view name, int64_t value);

  /// The options come first, and then the scores.
  void setArray(std::string_view name, const DLTensor &tensor);

  topk_select_options options{};
  topk_select_args args{};

private:
  void checkDevice(std::string_view name, DLDevice device) const;

  std::optional<int> gpu;
  int64_t width = 0;
};

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_REQUEST_H
