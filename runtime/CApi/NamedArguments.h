// Puts the C API's named arguments in the order of a program's parameters.

#ifndef TOPK_RUNTIME_NAMEDARGUMENTS_H
#define TOPK_RUNTIME_NAMEDARGUMENTS_H

#include "Binding.h"
#include "topk/topk.h"

namespace topk {

/// Arguments that already come in that order take no search.
TOPK_EXPORT Binding bindByName(const Binder &binder,
                               std::span<const topk_argument> arguments);

constexpr topk_type toCType(ElementType type) {
  return static_cast<topk_type>(TOPK_TYPE_F16 + static_cast<int>(type));
}

constexpr topk_matrix toCMatrix(const MatrixRef &matrix) {
  return {matrix.data, matrix.rows, matrix.columns, matrix.rowStride,
          matrix.columnStride};
}

inline topk_argument namedMatrix(const char *name, ElementType type,
                                 const MatrixRef &matrix) {
  return topk_matrix_argument(name, toCType(type), toCMatrix(matrix));
}

} // namespace topk

#endif // TOPK_RUNTIME_NAMEDARGUMENTS_H
