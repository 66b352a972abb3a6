// Learns from an instruction what a report needs to say about it.

#ifndef TOPK_LIB_EMULATOR_TRANSLATE_SITEBUILDER_H
#define TOPK_LIB_EMULATOR_TRANSLATE_SITEBUILDER_H

#include "Kernel.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Alignment.h"

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace topk::emulator {

/// Fails unless the name is that of a shared array.
std::optional<SharedArray> parseSharedArray(llvm::StringRef symbol);

/// The objects that a pointer may derive from, in this block or another.
llvm::SmallVector<const llvm::Value *, 2>
findOrigins(const llvm::Value *pointer);

/// The source line of an instruction, as a report gives it.
std::string describeLocation(const llvm::Instruction &instruction);

Site &addSite(Kernel &kernel, const llvm::Instruction &instruction);

/// Adds the site of an access whose size is a multiple of `sizeUnit`, and
/// refines the kernel's granule to suit. The pointer must still derive from
/// the kernel's own parameters and shared arrays.
Site &addAccessSite(Kernel &kernel, const llvm::Instruction &instruction,
                    AccessKind kind, const llvm::Value *pointer,
                    llvm::Align alignment, uint64_t sizeUnit);

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_TRANSLATE_SITEBUILDER_H
