// The compiler, the CPU's loader and the emulator are plug-ins: libraries
// beside libtopk.so that are found at their first use, so that a process pays
// for LLVM only when it needs it.

#ifndef TOPK_RUNTIME_PLUGINS_H
#define TOPK_RUNTIME_PLUGINS_H

#include "SharedLibrary.h"

#include <string_view>

namespace topk {

/// The path of a file in the folder that holds libtopk.so.
std::string pluginPath(const char *file);

/// Refuses a library of another release, whose structs may differ from ours.
void requireSameRelease(const std::string &path, std::string_view version);

/// Loads a library of this release.
TOPK_EXPORT SharedLibrary openPlugin(const std::string &path,
                                     const std::string &role);

} // namespace topk

#endif // TOPK_RUNTIME_PLUGINS_H
