// Fills a selection's structs from options and arrays that are given by name.

#ifndef TOPK_PYTHON_NATIVE_SELECTREQUEST_H
#define TOPK_PYTHON_NATIVE_SELECTREQUEST_H

#include "Tensors.h"

namespace topk::python {

/// The names are those of the structs' fields, and each message begins with
/// one. The arrays' types give the options that describe them.
class SelectRequest {
public:
  explicit SelectRequest(Place gpu) : gpu(gpu) {}

  /// Beside the fields, `width` is the columns that the indices must have.
  /// `prepare_columns` and `prepare_k` are for a call in which a parameter's
  /// value decides that extent: preparing then covers every value up to theirs.
  void setOption(std::string_view name, int64_t value);

  /// The options come first, and then the scores.
  void setArray(std::string_view name, const DLTensor &tensor);

  topk_shapes shapes(Ranges ranges) const;

  topk_select_options options{};
  topk_select_args args{};

private:
  Place gpu;
  int64_t width = 0;
  std::optional<int64_t> mostColumns, mostK;
};

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_SELECTREQUEST_H
