// Tells the emulator of the fences and atomics that order a grid's blocks.

#include "Translate/Hooks.h"
#include "Translate/Translate.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

namespace topk::emulator {

/// Whether the scope of an atomic instruction holds every block of the grid.
static bool reachesGrid(const Instruction &instruction) {
  std::optional<SyncScope::ID> scope = getAtomicSyncScopeID(&instruction);
  return scope == SyncScope::System ||
         scope == instruction.getContext().getOrInsertSyncScopeID("device");
}

static bool isGlobal(const Value *pointer) {
  return pointer->getType()->getPointerAddressSpace() ==
         NVPTXAS::ADDRESS_SPACE_GLOBAL;
}

static void lower(Hooks &hooks, Instruction &instruction) {
  bool inGrid = hooks.kernel.grid && reachesGrid(instruction);
  auto site = [&]() -> Site & { return addSite(hooks.kernel, instruction); };
  hooks.SetInsertPoint(&instruction);

  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    Value *word = instruction.getOperand(0);
    hooks.SetInsertPoint(instruction.getNextNode());
    if (inGrid && isGlobal(word))
      hooks.call<&Wave::afterAtomicUpdate>(site(), word);
  } else if (auto *fence = dyn_cast<FenceInst>(&instruction)) {
    if (!inGrid || fence->getOrdering() != AtomicOrdering::Release)
      hooks.refuse(instruction, "a fence other than a release to a whole grid");
    hooks.call<&Wave::releaseFence>(site());
    fence->eraseFromParent();
  } else if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    if (!inGrid || !isGlobal(load->getPointerOperand()))
      hooks.refuse(instruction, "an atomic load that is not for a whole grid");
    hooks.call<&Wave::beforeAtomicLoad>(
        site(), load->getPointerOperand(),
        isAcquireOrStronger(load->getOrdering()));
    load->setAtomic(AtomicOrdering::NotAtomic);
  } else {
    hooks.refuse(instruction, "an atomic store");
  }
}

void lowerGridSynchronisation(Hooks &hooks) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(hooks.body)))
    if (instruction.isAtomic())
      lower(hooks, instruction);
}

} // namespace topk::emulator
