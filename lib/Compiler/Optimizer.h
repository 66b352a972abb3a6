// LLVM's optimisers, as far as a kernel gains from them.

#ifndef TOPK_LIB_COMPILER_OPTIMIZER_H
#define TOPK_LIB_COMPILER_OPTIMIZER_H

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace topk {

/// For a kernel that is too large, this also turns off the machine's own.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace topk

#endif // TOPK_LIB_COMPILER_OPTIMIZER_H
