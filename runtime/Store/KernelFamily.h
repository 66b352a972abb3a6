// A program, as the cache, the bundles and the dispatcher know it.

#ifndef TOPK_RUNTIME_KERNELFAMILY_H
#define TOPK_RUNTIME_KERNELFAMILY_H

#include "topk/Compiler/Compiler.h"

namespace topk {

/// Whether a kernel that cannot be compiled for several blocks to a row, or for
/// several rows to a block, is compiled for one row in one block instead.
enum class Fallback { No, Yes };

/// The kernels of one program with one set of options. All give the same
/// result, and each suits some shapes.
struct TOPK_EXPORT KernelFamily {
  KernelFamily(ProgramSource source, Signature signature);

  /// The compiler lowers the capacities until the kernel fits.
  Binary compile(const Schedule &schedule, const Target &target,
                 Stage stage) const;

  ProgramSource source;
  Signature signature;
  /// It is the same for every spelling of the options.
  ProgramName name;
  Fallback fallback = Fallback::Yes;
};

/// The signature of a program for which the runtime needs no compiler.
std::optional<Signature> findBuiltInSignature(const ProgramSource &source);

/// Otherwise this asks the compiler. A fault in the source is
/// ErrorKind::BadInput.
TOPK_EXPORT Signature describeProgram(const ProgramSource &source);

/// Refuses text that a bundle could not hold.
TOPK_EXPORT SavedProgram readSavedProgram(std::string_view text);

/// Whether two names differ only in options that are at their defaults.
bool meansTheSame(const ProgramName &a, const ProgramName &b,
                  const Signature &signature);

/// Gives the plan that a binary must be launched with, which differs from the
/// one that it was compiled for after a fallback.
constexpr Plan asCompiled(Plan plan, const Binary &binary) {
  plan.schedule.rowsPerBlock = binary.rowsPerBlock;
  plan.schedule.threads = binary.threads / binary.rowsPerBlock;
  plan.schedule.cluster = binary.cluster;
  plan.schedule.grid = binary.grid;
  plan.clusterSize = binary.cluster || binary.grid ? plan.clusterSize : 1;
  return plan;
}

constexpr Stage stageOf(CodeFormat format) {
  if (format == CodeFormat::Object)
    return Stage::Object;
  return format == CodeFormat::Ptx ? Stage::Ptx : Stage::Bitcode;
}

} // namespace topk

#endif // TOPK_RUNTIME_KERNELFAMILY_H
