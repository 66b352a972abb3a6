// Runs the compiler, in a new process for each request.
//
// LLVM aborts when an allocation fails, and the kernel's OOM killer takes whole
// processes, so no library can survive either in its host. A process can also
// be stopped at any moment, and gives all of its memory back.

#ifndef TOPK_RUNTIME_COMPILERPROCESS_H
#define TOPK_RUNTIME_COMPILERPROCESS_H

#include "topk/Compiler/Compiler.h"
#include "topk/Support/Error.h"

#include <utility>

namespace topk {

/// What the compiler said of a request that it refused. Its death is a plain
/// Error.
struct Diagnostics : Error {
  using Error::Error;
};

/// The compiler library's build ID, which is read without loading it. Throws
/// ErrorKind::Unavailable if there is no such library.
TOPK_EXPORT const std::string &compilerBuild();

/// Gives a kernel and what it takes, or throws the compiler's Diagnostics. If
/// the compiler dies, that is ErrorKind::OutOfMemory or ErrorKind::Compilation.
std::pair<Signature, Binary> compileProgram(const ProgramSource &source,
                                            const CompileOptions &options);

/// A fault in the source is ErrorKind::BadInput.
Signature traceSignature(const ProgramSource &source);

} // namespace topk

#endif // TOPK_RUNTIME_COMPILERPROCESS_H
