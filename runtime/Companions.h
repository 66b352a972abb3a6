// The compiler and the emulator, each found beside libtopk.so at its first use,
// so that a process pays for LLVM only when it needs it.

#ifndef TOPK_RUNTIME_COMPANIONS_H
#define TOPK_RUNTIME_COMPANIONS_H

#include "CompilerProcess.h"
#include "SharedLibrary.h"
#include "topk/Emulator/Emulator.h"
#include "topk/Support/Export.h"

#include <memory>

namespace topk {

/// Refuses a library of another release, whose structs may differ from ours.
void requireSameRelease(const std::string &path, std::string_view version);

/// Loads a library of this release.
TOPK_EXPORT SharedLibrary openCompanion(const std::string &path,
                                        const std::string &role);

std::string compilerPath();

/// The compiler library's build ID, which is read without loading it. Throws
/// ErrorKind::Unavailable if there is no such library.
TOPK_EXPORT const std::string &compilerBuild();

/// Throws ErrorKind::Unavailable if the library is no longer that build.
void requireSameCompiler();

TOPK_EXPORT std::unique_ptr<Device>
createEmulator(const EmulatorOptions &options = {});

} // namespace topk

#endif // TOPK_RUNTIME_COMPANIONS_H
