// The top-k program as the runtime sees it.

#ifndef TOPK_RUNTIME_SELECTPROGRAM_H
#define TOPK_RUNTIME_SELECTPROGRAM_H

#include "KernelFamily.h"
#include "topk/Programs/SelectArguments.h"

#include <array>

namespace topk {

/// Turns off the parts of a kernel that serve only absent arguments.
TOPK_EXPORT SelectOptions specialize(SelectOptions options,
                                     const SelectArguments &arguments);

/// It refuses options that do not fit together.
TOPK_EXPORT KernelFamily selectFamily(const SelectOptions &options);

/// A kernel's arguments, as SelectOptions and KernelABI.h describe them.
class TOPK_EXPORT KernelArguments {
public:
  KernelArguments(const SelectOptions &options,
                  const SelectArguments &arguments,
                  int32_t capacity = kNoCapacityCap);

  Argument *begin() { return list.data(); }
  Argument *end() { return list.data() + count; }

private:
  /// Room for every matrix, and for the three scalars.
  std::array<Argument, kSelectMatrices + 3> list;
  size_t count = 0;
};

constexpr Shape shapeOf(const SelectOptions &options,
                        const SelectArguments &arguments) {
  return {arguments.scores.rows, arguments.scores.columns,
          kOf(options, arguments)};
}

} // namespace topk

#endif // TOPK_RUNTIME_SELECTPROGRAM_H
