// Compares a device's outputs, copied to host memory, with the oracle's.

#ifndef TOPK_REFERENCE_COMPARE_H
#define TOPK_REFERENCE_COMPARE_H

#include "topk/Reference/Oracle.h"

#include <optional>
#include <string>

namespace topk::reference {

/// Describes the first way in which a row's outputs differ from `expected`.
/// Scores are compared bit for bit. Under Order::Any the entries may stand in
/// any order before the padding. Renormalised scores may be off by a few
/// roundings. The trace is not compared.
std::optional<std::string> compareRow(const SelectOptions &options,
                                      const SelectArguments &arguments,
                                      int32_t row, const RowResult &expected);

/// Compares every row with `selectRow`.
std::optional<std::string> findDifference(const SelectOptions &options,
                                          const SelectArguments &arguments);

} // namespace topk::reference

#endif // TOPK_REFERENCE_COMPARE_H
