// The arguments of one selection.

#ifndef TOPK_PROGRAMS_SELECTARGUMENTS_H
#define TOPK_PROGRAMS_SELECTARGUMENTS_H

#include "topk/Support/KernelABI.h"

#include <cstdint>

namespace topk {

/// SelectOptions gives each matrix's shape and type. Only `scores` and
/// `indices` are required, and the width of `indices` is k.
struct SelectArguments {
  MatrixRef scores;
  MatrixRef starts;
  MatrixRef limits;
  MatrixRef indices;
  MatrixRef values;
  MatrixRef counts;
  MatrixRef kth;
  MatrixRef trace;
  int32_t padIndex = -1;
};

/// A matrix whose rows follow one another without a gap.
constexpr MatrixRef denseMatrix(void *data, int32_t rows, int32_t columns) {
  return {data, columns, 1, rows, columns};
}

constexpr bool isEmpty(const MatrixRef &matrix) {
  return matrix.rows == 0 || matrix.columns == 0;
}

} // namespace topk

#endif // TOPK_PROGRAMS_SELECTARGUMENTS_H
