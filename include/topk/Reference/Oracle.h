// The definition of a selection: a stable sort of each row's window. It shares
// no code with the kernels, and is written to be plain rather than fast.

#ifndef TOPK_REFERENCE_ORACLE_H
#define TOPK_REFERENCE_ORACLE_H

#include "topk/Reference/Elements.h"
#include "topk/Reference/SelectArguments.h"
#include "topk/Support/SelectOptions.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace topk::reference {

struct Entry {
  int64_t index = 0;
  Bits score = 0;
  /// The index before the table and the offset apply.
  int64_t raw = index;

  bool operator==(const Entry &) const = default;
};

struct RowResult {
  /// Without padding. Best first for Order::Value, and otherwise by column.
  /// With pools, a column has `poolSize` of them in a row.
  std::vector<Entry> entries;
  Bits kthScore;
  /// What follows the last pool.
  std::vector<Entry> tail;
  /// With a mask, the survivors among the row's scores.
  std::vector<std::optional<Bits>> survivors;
};

/// The inputs in `arguments` are in host memory. No output is touched.
RowResult selectRow(const SelectOptions &options,
                    const SelectArguments &arguments, int32_t row);

} // namespace topk::reference

#endif // TOPK_REFERENCE_ORACLE_H
