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

/// For the argument that caps every buffer.
inline constexpr int32_t kNoCapacityCap = INT32_MAX;

/// A family may compile for one row in one block, whatever its plan says. This
/// gives the plan that the binary must be launched with.
constexpr Plan asCompiled(Plan plan, const Binary &binary) {
  plan.schedule.rowsPerBlock = binary.threads / plan.schedule.threads;
  plan.schedule.cluster = binary.cluster;
  plan.clusterSize = binary.cluster ? plan.clusterSize : 1;
  return plan;
}

/// The only option of a saved program.
inline constexpr char kTextOption[] = "(text)";

/// A program's name for a message, which has no room for a saved one's text.
inline std::string labelOf(const ProgramName &name) {
  return name.options.contains(kTextOption)
             ? "the saved program " + name.program
             : toString(name);
}

constexpr Stage stageOf(CodeFormat format) {
  return format == CodeFormat::Ptx ? Stage::Ptx : Stage::Bitcode;
}

} // namespace topk

#endif // TOPK_RUNTIME_KERNELFAMILY_H
