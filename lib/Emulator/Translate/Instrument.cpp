// Calls the checker before each access to memory.

#include "Translate/Hooks.h"
#include "Translate/Translate.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace topk::emulator {

/// The size of a constant table or a local array. Other values have none.
static std::optional<uint64_t> objectSize(const Value *value,
                                          const DataLayout &layout) {
  if (const auto *local = dyn_cast<AllocaInst>(value))
    return local->getAllocationSize(layout);
  const auto *table = dyn_cast<GlobalVariable>(value);
  if (table && table->hasInitializer())
    return layout.getTypeAllocSize(table->getValueType());
  return std::nullopt;
}

static void checkAccess(Hooks &hooks, Instruction &instruction, AccessKind kind,
                        Value *pointer, Align alignment, Value *bytes) {
  const DataLayout &layout = instruction.getDataLayout();
  SmallVector<const Value *, 2> origins = findOrigins(pointer);
  auto isObject = [&](const Value *origin) {
    return objectSize(origin, layout).has_value();
  };
  if (none_of(origins, isObject)) {
    auto *constant = dyn_cast<ConstantInt>(bytes);
    Site &site =
        addAccessSite(hooks.kernel, instruction, kind, pointer, alignment,
                      constant ? constant->getZExtValue() : 1);
    hooks.call<&Wave::checkAccess>(site, pointer, bytes);
    return;
  }

  // We do not follow a choice between such objects.
  if (origins.size() != 1)
    return;
  auto *object = const_cast<Value *>(origins.front());
  if (modifies(kind) && isa<GlobalVariable>(object))
    hooks.refuse(instruction, "a write to a constant table");
  Site &site = addSite(hooks.kernel, instruction);
  site.kind = kind;
  site.alignment = alignment.value();
  hooks.call<&Wave::checkObjectAccess>(site, pointer, bytes, object,
                                       objectSize(object, layout).value_or(0));
}

static void instrument(Hooks &hooks, Instruction &instruction) {
  auto check = [&](AccessKind kind, auto *access, Type *type) {
    uint64_t bytes = instruction.getDataLayout().getTypeStoreSize(type);
    checkAccess(hooks, instruction, kind, access->getPointerOperand(),
                access->getAlign(), hooks.getInt64(bytes));
  };

  hooks.SetInsertPoint(&instruction);
  if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    check(load->isAtomic() ? AccessKind::AtomicRead : AccessKind::Read, load,
          load->getType());
  } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    check(AccessKind::Write, store, store->getValueOperand()->getType());
  } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
    check(AccessKind::Atomic, update, update->getType());
  } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
    check(AccessKind::Atomic, exchange,
          exchange->getNewValOperand()->getType());
  } else if (auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
    if (auto *copy = dyn_cast<MemTransferInst>(fill))
      checkAccess(hooks, instruction, AccessKind::Read, copy->getRawSource(),
                  copy->getSourceAlign().valueOrOne(), copy->getLength());
    checkAccess(hooks, instruction, AccessKind::Write, fill->getRawDest(),
                fill->getDestAlign().valueOrOne(), fill->getLength());
  } else if (std::optional<CopyOperands> copy = matchAsyncCopy(instruction)) {
    // The copy's own hook checks its destination.
    checkAccess(hooks, instruction, AccessKind::Read, copy->source,
                Align(copy->bytes), copy->sourceBytes);
  }
}

void instrumentAccesses(Hooks &hooks) {
  for (Instruction &instruction : instructions(hooks.body))
    instrument(hooks, instruction);
}

} // namespace topk::emulator
