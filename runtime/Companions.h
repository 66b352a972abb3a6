// The compiler and the emulator, each loaded from beside libtopk.so at its
// first use, so that a process pays for LLVM only when it needs it.

#ifndef TOPK_RUNTIME_COMPANIONS_H
#define TOPK_RUNTIME_COMPANIONS_H

#include "SharedLibrary.h"
#include "topk/Compiler/Compiler.h"
#include "topk/Emulator/Emulator.h"
#include "topk/Support/Export.h"

#include <memory>

namespace topk {

/// Refuses a library of another release, whose structs may differ from ours.
TOPK_EXPORT SharedLibrary openCompanion(const std::string &path,
                                        const std::string &role);

/// Compiles the top-k program, or throws the compiler's diagnostics.
TOPK_EXPORT Binary compileSelect(const SelectOptions &select,
                                 const CompileOptions &options);

/// The same for any other program.
Binary compileProgram(const ProgramSource &source,
                      const CompileOptions &options);

/// A fault in the source is ErrorKind::BadInput.
Signature traceSignature(const ProgramSource &source);

/// The compiler library's build ID, which is read without loading it. Throws
/// ErrorKind::Unavailable if there is no such library.
TOPK_EXPORT const std::string &compilerBuild();

TOPK_EXPORT std::unique_ptr<Device>
createEmulator(const EmulatorOptions &options = {});

} // namespace topk

#endif // TOPK_RUNTIME_COMPANIONS_H
