// What the cache, the bundles and the dispatcher know of a program.

#ifndef TOPK_RUNTIME_KERNELFAMILY_H
#define TOPK_RUNTIME_KERNELFAMILY_H

#include "Planner.h"
#include "topk/Compiler/Compiler.h"

#include <functional>
#include <string>
#include <vector>

namespace topk {

/// The kernels of one program with one set of options. All give the same
/// result, and each suits some shapes.
struct KernelFamily {
  ProgramName name;
  /// The kernels' arguments in order, in the words that bundles store.
  std::vector<std::string> arguments;
  /// Gives disjoint ranges that cover the shapes, and may reach beyond them.
  std::function<std::vector<PlannedRange>(const ShapeRange &,
                                          const DeviceLimits &)>
      plan;
  std::function<Binary(const Plan &, const Target &, Stage)> compile;
};

constexpr Stage stageOf(CodeFormat format) {
  return format == CodeFormat::Ptx ? Stage::Ptx : Stage::Bitcode;
}

} // namespace topk

#endif // TOPK_RUNTIME_KERNELFAMILY_H
