// The arguments of one selection.

#ifndef TOPK_PROGRAMS_SELECTARGUMENTS_H
#define TOPK_PROGRAMS_SELECTARGUMENTS_H

#include "topk/Programs/SelectOptions.h"
#include "topk/Support/KernelABI.h"

#include <array>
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

  // Each of the rest is required if its option is set, and is absent otherwise.

  /// rows x 1: each row's own k.
  MatrixRef ks;
  /// rows x 1: what is added to a row's indices.
  MatrixRef offsets;
  /// The pages of each request.
  MatrixRef table;
  /// rows x 1: each row's request. As bounds, 1 x (requests + 1).
  MatrixRef tableRows;
  /// rows x 1: the column of `table` that holds a row's first page.
  MatrixRef tableStarts;
  /// rows x 1: modulo `poolSize`, the indices that follow the last pool.
  MatrixRef tails;
  /// Like `indices`, but before the table and the offset apply.
  MatrixRef rawIndices;
  /// Like `scores`. With a mask, `indices` has a width but no rows.
  MatrixRef masked;
};

inline constexpr int kSelectMatrices = 16;
static_assert(sizeof(SelectArguments) <
              (kSelectMatrices + 1) * sizeof(MatrixRef));

struct IntegerInput {
  const char *name;
  Integers SelectOptions::*type;
  MatrixRef SelectArguments::*matrix;
};

/// In the order in which a kernel takes them.
inline constexpr auto kIntegerInputs = std::to_array<IntegerInput>({
    {"ks", &SelectOptions::ks, &SelectArguments::ks},
    {"offsets", &SelectOptions::offsets, &SelectArguments::offsets},
    {"table", &SelectOptions::table, &SelectArguments::table},
    {"table_rows", &SelectOptions::tableRows, &SelectArguments::tableRows},
    {"table_starts", &SelectOptions::tableStarts,
     &SelectArguments::tableStarts},
    {"tails", &SelectOptions::tails, &SelectArguments::tails},
});

/// The most entries that a row selects.
constexpr int32_t kOf(const SelectOptions &options,
                      const SelectArguments &arguments) {
  return arguments.indices.columns / options.poolSize;
}

/// A matrix whose rows follow one another without a gap.
constexpr MatrixRef denseMatrix(void *data, int32_t rows, int32_t columns) {
  return {data, columns, 1, rows, columns};
}

constexpr bool isEmpty(const MatrixRef &matrix) {
  return matrix.rows == 0 || matrix.columns == 0;
}

} // namespace topk

#endif // TOPK_PROGRAMS_SELECTARGUMENTS_H
