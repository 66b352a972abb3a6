// The definition of a selection: a stable sort of each row's window. It shares
// no code with the kernels, and is written to be plain rather than fast.

#ifndef TOPK_REFERENCE_ORACLE_H
#define TOPK_REFERENCE_ORACLE_H

#include "topk/Programs/SelectArguments.h"
#include "topk/Programs/SelectOptions.h"
#include "topk/Reference/Elements.h"

#include <cstdint>
#include <vector>

namespace topk::reference {

struct Entry {
  int64_t index;
  Bits score;

  bool operator==(const Entry &) const = default;
};

struct RowResult {
  /// Without padding. Best first for Order::Value, and otherwise by index.
  std::vector<Entry> entries;
  Bits kthScore;
};

/// The inputs in `arguments` are in host memory. No output is touched.
RowResult selectRow(const SelectOptions &options,
                    const SelectArguments &arguments, int32_t row);

} // namespace topk::reference

#endif // TOPK_REFERENCE_ORACLE_H
