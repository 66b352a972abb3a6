// The arguments of one selection, as the oracle takes them.

#ifndef TOPK_REFERENCE_SELECTARGUMENTS_H
#define TOPK_REFERENCE_SELECTARGUMENTS_H

#include "topk/Support/KernelABI.h"
#include "topk/Support/SelectOptions.h"

#include <cstdint>

namespace topk {

/// `selectSignature` gives each matrix's shape and type. Only `scores` and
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

/// The most entries that a row selects.
constexpr int32_t kOf(const SelectOptions &options,
                      const SelectArguments &arguments) {
  return arguments.indices.columns / options.poolSize;
}

} // namespace topk

#endif // TOPK_REFERENCE_SELECTARGUMENTS_H
