#include "PtxGuards.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace topk;

/// The assembler converts a byte or a half of a word straight to a float, and
/// takes it as signed if it was sign-extended, even where the conversion is
/// unsigned. A negative field therefore gets the signed conversion, which is
/// exact, plus 2^32.
static void guardUnsignedConversions(llvm::Function &function) {
  constexpr unsigned kWordBits = 32, kMostFieldBits = 16;
  const llvm::DataLayout &layout = function.getDataLayout();
  for (llvm::Instruction &conversion :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::UIToFPInst>(conversion))
      continue;
    llvm::Value *field = conversion.getOperand(0);
    if (!field->getType()->isIntegerTy(kWordBits) ||
        llvm::ComputeMaxSignificantBits(field, layout) > kMostFieldBits ||
        llvm::isKnownNonNegative(field, layout))
      continue;
    llvm::IRBuilder<> builder(&conversion);
    llvm::Value *asSigned = builder.CreateSIToFP(field, conversion.getType());
    llvm::Value *wrapped = builder.CreateFAdd(
        asSigned, llvm::ConstantFP::get(conversion.getType(), 0x1p32));
    conversion.replaceAllUsesWith(
        builder.CreateSelect(builder.CreateIsNeg(field), wrapped, asSigned));
    conversion.eraseFromParent();
  }
}

/// PTX lets a store take the low bits of a wider register. But if a float
/// instruction wrote that register, the assembler stores the float's value as
/// an integer instead. So the back end must narrow the register first.
static void forbidTruncatingStores(llvm::TargetLowering &lowering) {
  // The back end offers no option for this, only a protected method.
  struct Access : llvm::TargetLowering {
    using TargetLowering::setTruncStoreAction;
  };
  using llvm::MVT;
  for (MVT wide : {MVT::i32, MVT::i64})
    for (MVT narrow : {MVT::i8, MVT::i16, MVT::i32})
      if (narrow.bitsLT(wide))
        (lowering.*&Access::setTruncStoreAction)(wide, narrow,
                                                 llvm::TargetLowering::Expand);
}

/// The instructions whose integer results follow from a 16-bit float's bits.
static llvm::SetVector<llvm::Instruction *>
findBitsOfHalves(llvm::Function &function) {
  llvm::SetVector<llvm::Instruction *> found;
  for (llvm::Instruction &cast : llvm::instructions(function))
    if (llvm::isa<llvm::BitCastInst>(cast) &&
        cast.getOperand(0)->getType()->is16bitFPTy())
      found.insert(&cast);
  for (size_t next = 0; next < found.size(); ++next)
    for (llvm::User *user : found[next]->users())
      if (user->getType()->isIntegerTy())
        found.insert(llvm::cast<llvm::Instruction>(user));
  return found;
}

/// No register is as narrow as a byte, so a byte's store always truncates, and
/// meets the same fault if a 16-bit float is in the register. Such a byte goes
/// through a multiplication that keeps it as it is, and that LLVM cannot
/// remove.
static void guardStoresOfBytes(llvm::Function &function) {
  constexpr int kHalfBits = 16;
  llvm::SetVector<llvm::Instruction *> suspects = findBitsOfHalves(function);
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    auto *byte =
        store ? llvm::dyn_cast<llvm::Instruction>(store->getValueOperand())
              : nullptr;
    if (!suspects.contains(byte) || !byte->getType()->isIntegerTy(8))
      continue;
    llvm::IRBuilder<> builder(store);
    llvm::Value *raised = builder.CreateShl(
        builder.CreateZExt(byte, builder.getInt32Ty()), kHalfBits);
    llvm::Value *lowered =
        builder.CreateIntrinsic(llvm::Intrinsic::nvvm_mulhi_ui,
                                {raised, builder.getInt32(1 << kHalfBits)});
    store->setOperand(0, builder.CreateTrunc(lowered, byte->getType()));
  }
}

void topk::guardAgainstAssembler(llvm::Function &function,
                                 llvm::TargetMachine &machine) {
  guardUnsignedConversions(function);
  guardStoresOfBytes(function);
  // Each compilation has a machine of its own.
  forbidTruncatingStores(const_cast<llvm::TargetLowering &>(
      *machine.getSubtargetImpl(function)->getTargetLowering()));
}

void PtxPassManager::add(llvm::Pass *pass) {
  bool reducesStrength = pass->getPassName() == "Loop Strength Reduction";
  PassManager::add(pass);
  if (reducesStrength)
    PassManager::add(
        llvm::createExpandIRInstsPass(llvm::CodeGenOptLevel::Aggressive));
}
