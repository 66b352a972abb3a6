// The top-k program as the runtime sees it.

#ifndef TOPK_RUNTIME_SELECTPROGRAM_H
#define TOPK_RUNTIME_SELECTPROGRAM_H

#include "KernelFamily.h"
#include "topk/Programs/SelectArguments.h"

#include <array>
#include <limits>

namespace topk {

/// Turns off the parts of a kernel that serve only absent arguments.
TOPK_EXPORT SelectOptions specialize(SelectOptions options,
                                     const SelectArguments &arguments);

/// The plan gives each kernel its method, whatever `options` has.
TOPK_EXPORT KernelFamily selectFamily(const SelectOptions &options);

inline constexpr int32_t kNoCapacityCap = std::numeric_limits<int32_t>::max();

/// The kernels' arguments, as SelectOptions and KernelABI.h describe them.
inline constexpr std::array kSelectArgumentNames = {
    "scores", "starts", "limits",    "indices",  "values", "counts",
    "kth",    "trace",  "pad_index", "capacity", "rows"};

TOPK_EXPORT std::array<Argument, kSelectArgumentNames.size()>
kernelArguments(const SelectOptions &options, const SelectArguments &arguments,
                int32_t capacity = kNoCapacityCap);

constexpr Shape shapeOf(const SelectArguments &arguments) {
  return {arguments.scores.rows, arguments.scores.columns,
          arguments.indices.columns};
}

} // namespace topk

#endif // TOPK_RUNTIME_SELECTPROGRAM_H
