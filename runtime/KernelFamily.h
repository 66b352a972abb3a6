// What the cache, the bundles and the dispatcher know of a program.

#ifndef TOPK_RUNTIME_KERNELFAMILY_H
#define TOPK_RUNTIME_KERNELFAMILY_H

#include "Planner.h"
#include "topk/Compiler/Compiler.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace topk {

/// A program with its options, in the words that bundles store. Their meanings
/// must therefore never change.
struct ProgramName {
  std::string program;
  /// An option at its default is left out, so that a name from before the
  /// option existed still matches.
  std::map<std::string, std::string> options;

  bool operator==(const ProgramName &) const = default;
};

/// Returns text such as "select(order=value, values=yes)".
inline std::string toString(const ProgramName &name) {
  std::string options;
  for (const auto &[option, value] : name.options)
    options += (options.empty() ? "" : ", ") + option + "=" + value;
  return name.program + "(" + options + ")";
}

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
