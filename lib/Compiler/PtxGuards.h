// Steers a GPU's code around faults in LLVM's NVPTX back end and in NVIDIA's
// assembler.

#ifndef TOPK_LIB_COMPILER_PTXGUARDS_H
#define TOPK_LIB_COMPILER_PTXGUARDS_H

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Target/TargetMachine.h"

namespace topk {

/// Rewrites what the assembler would get wrong, and keeps `machine` from making
/// more of it. It must follow the optimiser, which would undo the rewrites.
void guardAgainstAssembler(llvm::Function &function,
                           llvm::TargetMachine &machine);

/// The passes that emit PTX. NVPTX has no 128-bit division, and expands those
/// that it finds at its start. Its loop strength reduction may make new ones,
/// so this expands them again after that.
class PtxPassManager : public llvm::legacy::PassManager {
public:
  void add(llvm::Pass *pass) override;
};

} // namespace topk

#endif // TOPK_LIB_COMPILER_PTXGUARDS_H
