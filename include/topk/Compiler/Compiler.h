// The entry points of libtopk-compiler.so.

#ifndef TOPK_COMPILER_COMPILER_H
#define TOPK_COMPILER_COMPILER_H

#include "topk/Support/Export.h"
#include "topk/Support/KernelABI.h"
#include "topk/Support/Schedule.h"
#include "topk/Support/Signature.h"
#include "topk/Support/Target.h"

#include <string>
#include <string_view>

namespace topk {

/// Where compilation stops. All but Bitcode and Object give text. Remarks stops
/// where Simt does, and tells how often the kernel reads each row, and why. For
/// a CPU, Nvvm is the LLVM dialect alone, and Ptx is the processor's assembly.
enum class Stage { Topk, Simt, Remarks, Nvvm, Llvm, Bitcode, Ptx, Object };

struct CompileOptions {
  Target target;
  Schedule schedule;
  Stage stage = Stage::Ptx;
  /// Whether MLIR text gives each op's line in the program.
  bool locations = false;
  /// Whether to lower the schedule's capacities until the kernel fits.
  bool fitSharedMemory = false;
};

namespace dsl {
struct Program;
} // namespace dsl

/// Compiles a program; `code` is the chosen stage's output. A mistake in the
/// program is thrown as ErrorKind::Compilation. Any thread may call it.
TOPK_EXPORT Binary compile(const dsl::Program &program,
                           const CompileOptions &options);
TOPK_EXPORT Binary compileSaved(const SavedProgram &program,
                                const CompileOptions &options);

/// What a program takes. It throws as `compile` does.
TOPK_EXPORT Signature describe(const dsl::Program &program);
TOPK_EXPORT Signature describeSaved(const SavedProgram &program);

/// Finishes compiling one kernel that was printed at Stage::Topk or
/// Stage::Simt. A schedule or a target in the text overrides those in
/// `options`.
TOPK_EXPORT Binary compileModule(std::string_view text, Stage from,
                                 const CompileOptions &options);

/// These compile and describe a program that is shipped or saved, as the
/// runtime asks for them. A fault in a shipped one's name is
/// ErrorKind::BadInput.
TOPK_EXPORT Binary compileSource(const ProgramSource &source,
                                 const CompileOptions &options);
TOPK_EXPORT Signature describeSource(const ProgramSource &source);

} // namespace topk

#endif // TOPK_COMPILER_COMPILER_H
