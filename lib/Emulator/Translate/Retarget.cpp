// Turns a kernel into a function that the host can call for each thread.

#include "Translate/Hooks.h"
#include "Translate/Translate.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

#include <cstddef>

using namespace llvm;

namespace topk::emulator {

static std::optional<ParameterKind> classifyParameter(Type *type) {
  if (type->isIntegerTy(32))
    return ParameterKind::I32;
  if (type->isIntegerTy(64))
    return ParameterKind::I64;
  if (type->isFloatTy())
    return ParameterKind::F32;
  if (type->isDoubleTy())
    return ParameterKind::F64;

  LLVMContext &context = type->getContext();
  Type *i32 = Type::getInt32Ty(context);
  Type *i64 = Type::getInt64Ty(context);
  StructType *matrix =
      StructType::get(PointerType::get(context, NVPTXAS::ADDRESS_SPACE_GLOBAL),
                      i64, i64, i32, i32);
  auto *fields = dyn_cast<StructType>(type);
  if (fields && fields->isLayoutIdentical(matrix))
    return ParameterKind::Matrix;
  return std::nullopt;
}

static void readSignature(const Function &body, Kernel &kernel) {
  if (!body.getReturnType()->isVoidTy())
    refuseKernel(kernel.name, "it returns a value");
  for (const llvm::Argument &parameter : body.args()) {
    std::optional<ParameterKind> kind = classifyParameter(parameter.getType());
    if (!kind)
      refuseKernel(kernel.name,
                   "parameter " + Twine(parameter.getArgNo()) +
                       " is not a matrix, an i32, an i64, a float or a double");
    kernel.parameters.push_back(*kind);
  }
}

/// Returns the shared arrays. Every other global must be a constant table.
static SmallVector<GlobalVariable *> findSharedArrays(Module &module,
                                                      const Kernel &kernel) {
  SmallVector<GlobalVariable *> arrays;
  for (GlobalVariable &global : module.globals()) {
    if (global.use_empty())
      continue;
    auto refuse = [&](const Twine &reason) {
      refuseKernel(kernel.name, "the global " + global.getName() + reason);
    };
    if (global.getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED) {
      if (!global.isConstant() || !global.hasInitializer() ||
          global.getInitializer()->needsRelocation())
        refuse(" is not a constant table of numbers");
      continue;
    }
    std::optional<SharedArray> array = parseSharedArray(global.getName());
    if (!array || global.hasInitializer())
      refuse(Twine(" is not an external array named ") + kSharedArrayPrefix +
             "<offset>_<bytes>");
    else if (array->offset + array->bytes > kernel.sharedBytes)
      refuse(" ends past the " + Twine(kernel.sharedBytes) +
             " bytes of shared memory");
    arrays.push_back(&global);
  }
  return arrays;
}

static void refuseUnsupported(const Hooks &hooks) {
  for (const Instruction &instruction : instructions(hooks.body)) {
    if (const auto *call = dyn_cast<CallBase>(&instruction)) {
      if (call->isInlineAsm())
        hooks.refuse(instruction, "inline assembly");
      if (call->getIntrinsicID() == Intrinsic::not_intrinsic)
        hooks.refuse(instruction, "the call to '" +
                                      call->getCalledOperand()->getName() +
                                      "'");
    }
    if (const auto *local = dyn_cast<AllocaInst>(&instruction);
        local && !local->isStaticAlloca())
      hooks.refuse(instruction, "a dynamic alloca");
    if (isa<IntToPtrInst>(instruction) &&
        instruction.getOperand(0)->getType()->getScalarSizeInBits() < 64)
      hooks.refuse(instruction, "a pointer made from fewer than 64 bits");
  }
}

/// Reports a division on which the host would raise a signal.
static void guardDivision(Hooks &hooks, Instruction &division) {
  Value *dividend = division.getOperand(0);
  Value *divisor = division.getOperand(1);
  Type *type = division.getType();
  Value *bad = hooks.CreateIsNull(divisor);
  if (is_contained({Instruction::SDiv, Instruction::SRem},
                   division.getOpcode())) {
    Value *minusOne =
        hooks.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
    if (minusOne != hooks.getFalse()) {
      APInt lowest = APInt::getSignedMinValue(type->getScalarSizeInBits());
      Value *isLowest =
          hooks.CreateICmpEQ(dividend, ConstantInt::get(type, lowest));
      bad = hooks.CreateOr(bad, hooks.CreateAnd(minusOne, isLowest));
    }
  }
  if (type->isVectorTy())
    bad = hooks.CreateOrReduce(bad);
  if (bad != hooks.getFalse())
    hooks.call<&Wave::trapIf>(addSite(hooks.kernel, division), Trap::Division,
                              bad);
}

/// Keeps the host from faulting, or rounding, where a GPU would not.
static void adaptToHost(Hooks &hooks, Instruction &instruction) {
  hooks.SetInsertPoint(&instruction);
  if (isa<FPMathOperator>(instruction))
    instruction.copyFastMathFlags(FastMathFlags());

  if (instruction.isIntDivRem())
    guardDivision(hooks, instruction);
  else if (isa<UnreachableInst>(instruction))
    hooks.call<&Wave::trapIf>(addSite(hooks.kernel, instruction),
                              Trap::Unreachable, true);
  else if (isa<LoadInst, StoreInst>(instruction))
    setLoadStoreAlignment(&instruction, Align(1));
  // Only one thread runs at a time, so plain instructions are atomic.
  else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    lowerAtomicRMWInst(update);
  else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    lowerAtomicCmpXchgInst(exchange);
}

/// Replaces the kernel's parameters and shared arrays with what `entry` gets.
static void bindInputs(Hooks &hooks, Function &entry,
                       ArrayRef<GlobalVariable *> arrays) {
  SmallVector<Constant *> constants(arrays);
  convertUsersOfConstantsToInstructions(constants, &entry);

  hooks.SetInsertPoint(&entry.front(), entry.front().begin());
  Value *shared =
      hooks.readRegister(offsetof(Registers, shared),
                         hooks.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED));
  for (GlobalVariable *array : arrays)
    array->replaceUsesWithIf(
        shared, [](Use &use) { return isa<Instruction>(use.getUser()); });

  for (llvm::Argument &parameter : hooks.body.args()) {
    Value *slot = hooks.CreateConstGEP1_32(hooks.getPtrTy(), entry.getArg(2),
                                           parameter.getArgNo());
    parameter.replaceAllUsesWith(hooks.CreateLoad(
        parameter.getType(), hooks.CreateLoad(hooks.getPtrTy(), slot)));
  }
}

/// Removes the functions but `entry`, and the globals that it does not use.
static void removeLeftovers(Module &module, const Function &entry) {
  for (Function &function : module)
    if (&function != &entry && !function.isDeclaration())
      function.deleteBody();
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    global.removeDeadConstantUsers();
    if (global.use_empty())
      global.eraseFromParent();
  }
  StripDebugInfo(module);
}

Function &retarget(Module &module, Kernel &kernel, bool check) {
  Function *body = module.getFunction(kernel.name);
  if (!body || body->isDeclaration())
    refuseKernel(kernel.name, "the module defines no such function");
  readSignature(*body, kernel);
  SmallVector<GlobalVariable *> arrays = findSharedArrays(module, kernel);

  Type *pointer = PointerType::getUnqual(module.getContext());
  auto *type = FunctionType::get(body->getReturnType(),
                                 {pointer, pointer, pointer}, false);
  Function *entry = Function::Create(type, GlobalValue::ExternalLinkage,
                                     "topk_emulator_entry", module);
  entry->setDoesNotThrow();

  Hooks hooks(kernel, *body, entry->getArg(0), entry->getArg(1));
  refuseUnsupported(hooks);
  if (check)
    instrumentAccesses(hooks);
  lowerGridSynchronisation(hooks);
  lowerIntrinsics(hooks);
  for (Instruction &instruction : make_early_inc_range(instructions(*body)))
    adaptToHost(hooks, instruction);

  entry->splice(entry->begin(), body);
  bindInputs(hooks, *entry, arrays);
  removeLeftovers(module, *entry);
  return *entry;
}

} // namespace topk::emulator
