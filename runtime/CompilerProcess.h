// Runs the compiler, in a new process for each request.
//
// LLVM aborts when an allocation fails, and the kernel's OOM killer takes whole
// processes, so no library can survive either in its host. A process can also
// be stopped at any moment, and gives all of its memory back.

#ifndef TOPK_RUNTIME_COMPILERPROCESS_H
#define TOPK_RUNTIME_COMPILERPROCESS_H

#include "topk/Compiler/Compiler.h"

#include <utility>

namespace topk {

/// Compiles the top-k program, or throws the compiler's diagnostics. If the
/// compiler dies, that is ErrorKind::OutOfMemory or ErrorKind::Compilation.
TOPK_EXPORT Binary compileSelect(const SelectOptions &select,
                                 const CompileOptions &options);

/// The same for any other program. It also tells what the kernel takes.
std::pair<Signature, Binary> compileProgram(const ProgramSource &source,
                                            const CompileOptions &options);

/// A fault in the source is ErrorKind::BadInput.
Signature traceSignature(const ProgramSource &source);

} // namespace topk

#endif // TOPK_RUNTIME_COMPILERPROCESS_H
