// The exception that host code throws. It never passes through LLVM's frames.

#ifndef TOPK_SUPPORT_ERROR_H
#define TOPK_SUPPORT_ERROR_H

#include "topk/Support/Export.h"

#include <stdexcept>
#include <string>

namespace topk {

enum class ErrorKind {
  /// The caller's input or usage is at fault.
  BadInput,
  /// A driver, a device or a library is missing or unsuitable.
  Unavailable,
  /// A program did not compile.
  Compilation,
  /// A device call or a kernel failed.
  Device,
  /// A frozen runtime was asked for a kernel that it has not loaded.
  NotPrepared,
  /// A bundle is unreadable, damaged or too new.
  BadBundle,
  /// Earlier work has left the CUDA context unusable.
  ContextLost,
  /// The context was lost while a launch was being waited for.
  KernelFault,
  /// The host, or the compiler's process, ran out of memory.
  OutOfMemory,
  /// The user's progress callback asked for the call to be abandoned.
  Cancelled,
};

class TOPK_EXPORT Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string &message)
      : std::runtime_error(message), errorKind(kind) {}

  ErrorKind kind() const { return errorKind; }

private:
  ErrorKind errorKind;
};

/// Refuses one of the caller's arguments. The message begins with its name.
[[noreturn]] inline void refuse(const std::string &name,
                                const std::string &problem) {
  throw Error(ErrorKind::BadInput, name + " " + problem);
}

} // namespace topk

#endif // TOPK_SUPPORT_ERROR_H
