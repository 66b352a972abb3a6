// The steps that turn an NVPTX module into one that the host can run. Each
// throws if it meets something that the emulator does not model.

#ifndef TOPK_LIB_EMULATOR_TRANSLATE_TRANSLATE_H
#define TOPK_LIB_EMULATOR_TRANSLATE_TRANSLATE_H

#include "Kernel.h"

namespace llvm {
class Function;
class Instruction;
class Module;
class Value;
} // namespace llvm

namespace topk::emulator {

class Hooks;

/// Replaces the module's functions with a `Kernel::Entry`, and returns it.
/// Fills in the kernel's parameters, sites and granule.
llvm::Function &retarget(llvm::Module &module, Kernel &kernel, bool check);

/// Calls the checker before each access to memory.
void instrumentAccesses(Hooks &hooks);

/// Replaces NVVM intrinsics with hooks and plain instructions.
void lowerIntrinsics(Hooks &hooks);

/// Replaces fences with hooks, and adds hooks to the atomic operations through
/// which the blocks of a grid may synchronise.
void lowerGridSynchronisation(Hooks &hooks);

/// A `cp.async`, which pads `sourceBytes` with zeros to `bytes`.
struct CopyOperands {
  llvm::Value *destination;
  llvm::Value *source;
  llvm::Value *sourceBytes;
  uint32_t bytes;
};

std::optional<CopyOperands> matchAsyncCopy(llvm::Instruction &instruction);

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_TRANSLATE_TRANSLATE_H
