// A shared library that is opened at run time and never closed.

#ifndef TOPK_RUNTIME_SHAREDLIBRARY_H
#define TOPK_RUNTIME_SHAREDLIBRARY_H

#include "topk/Support/Export.h"

#include <string>

namespace topk {

class TOPK_EXPORT SharedLibrary {
public:
  /// `role` names the library in errors, as in "the CUDA driver".
  SharedLibrary(const std::string &path, std::string role);

  bool has(const char *name) const;

  /// Throws if the library has no such function.
  template <typename Function>
  Function *function(const char *name) const {
    return reinterpret_cast<Function *>(symbol(name));
  }

private:
  void *symbol(const char *name) const;

  void *handle;
  std::string role;
};

/// Returns the hash that the linker put in a library, in hexadecimal, without
/// loading it. `role` is as above.
TOPK_EXPORT std::string readBuildId(const std::string &path,
                                    const std::string &role);

} // namespace topk

#endif // TOPK_RUNTIME_SHAREDLIBRARY_H
