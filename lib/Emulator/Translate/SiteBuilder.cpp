#include "Translate/SiteBuilder.h"

#include "topk/Support/KernelABI.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

namespace topk::emulator {

std::optional<SharedArray> parseSharedArray(StringRef symbol) {
  uint32_t offset = 0;
  uint32_t bytes = 0;
  if (!symbol.consume_front(kSharedArrayPrefix) ||
      symbol.consumeInteger(10, offset) || !symbol.consume_front("_") ||
      symbol.getAsInteger(10, bytes))
    return std::nullopt;
  return SharedArray{offset, bytes};
}

SmallVector<const Value *, 2> findOrigins(const Value *pointer) {
  SmallVector<const Value *, 2> origins;
  SmallVector<const Value *> pending = {pointer};
  SmallPtrSet<const Value *, 4> seen;
  while (!pending.empty()) {
    SmallVector<const Value *> objects;
    getUnderlyingObjects(pending.pop_back_val(), objects, /*LI=*/nullptr,
                         /*MaxLookup=*/0);
    for (const Value *object : objects) {
      if (!seen.insert(object).second || isa<UndefValue>(object))
        continue;
      const auto *call = dyn_cast<IntrinsicInst>(object);
      if (call && call->getIntrinsicID() == Intrinsic::nvvm_mapa_shared_cluster)
        pending.push_back(call->getArgOperand(0));
      else
        origins.push_back(object);
    }
  }
  return origins;
}

/// Returns "file:line", followed by the lines that it was inlined into.
static std::string describeLines(const Instruction &instruction) {
  std::string text;
  for (const DILocation *location = instruction.getDebugLoc(); location;
       location = location->getInlinedAt())
    if (location->getLine() != 0)
      text += ((text.empty() ? "" : " from ") + location->getFilename() + ":" +
               Twine(location->getLine()))
                  .str();
  return text;
}

std::string describeLocation(const Instruction &instruction) {
  if (std::string text = describeLines(instruction); !text.empty())
    return text;
  // The optimiser drops the line of an instruction that it merges or hoists.
  constexpr int kReach = 16;
  const Instruction *previous = instruction.getPrevNode();
  for (int i = 0; previous && i < kReach;
       ++i, previous = previous->getPrevNode())
    if (std::string text = describeLines(*previous); !text.empty())
      return "an unknown line after " + text;
  return "an unknown line";
}

Site &addSite(Kernel &kernel, const Instruction &instruction) {
  return kernel.sites.emplace_back(
      Site{.location = describeLocation(instruction)});
}

static Space spaceOf(const Value *pointer) {
  switch (pointer->getType()->getPointerAddressSpace()) {
  case NVPTXAS::ADDRESS_SPACE_GLOBAL:
    return Space::Global;
  case NVPTXAS::ADDRESS_SPACE_SHARED:
    return Space::Shared;
  case NVPTXAS::ADDRESS_SPACE_SHARED_CLUSTER:
    return Space::ClusterShared;
  default:
    return Space::Generic;
  }
}

Site &addAccessSite(Kernel &kernel, const Instruction &instruction,
                    AccessKind kind, const Value *pointer, Align alignment,
                    uint64_t sizeUnit) {
  Site &site = addSite(kernel, instruction);
  site.kind = kind;
  site.space = spaceOf(pointer);
  site.alignment = alignment.value();
  if (modifies(kind))
    kernel.granule =
        std::min(kernel.granule, commonAlignment(alignment, sizeUnit).value());

  SmallVector<const Value *, 2> origins = findOrigins(pointer);
  if (origins.size() != 1)
    return site;
  if (isa<GlobalVariable>(origins.front()))
    site.array = parseSharedArray(origins.front()->getName());
  else if (const auto *field = dyn_cast<ExtractValueInst>(origins.front()))
    if (const auto *matrix =
            dyn_cast<llvm::Argument>(field->getAggregateOperand()))
      site.parameter = matrix->getArgNo();
  if (site.space == Space::Generic && site.array)
    site.space = Space::ClusterShared;
  return site;
}

} // namespace topk::emulator
