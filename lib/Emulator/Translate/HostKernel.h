// Compiles an NVPTX module for the host.

#ifndef TOPK_LIB_EMULATOR_TRANSLATE_HOSTKERNEL_H
#define TOPK_LIB_EMULATOR_TRANSLATE_HOSTKERNEL_H

#include "Kernel.h"
#include "topk/Support/KernelABI.h"

#include "llvm/ADT/Twine.h"

#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace topk::emulator {

/// Throws the error for a kernel that cannot be loaded.
[[noreturn]] void refuseKernel(const std::string &name,
                               const llvm::Twine &reason);

/// Owns a kernel's machine code.
class HostKernel {
public:
  /// With `check`, the code tells the checker of each access to memory.
  HostKernel(const Binary &binary, bool check);
  ~HostKernel();

  const Kernel &kernel() const { return description; }

private:
  Kernel description;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_TRANSLATE_HOSTKERNEL_H
