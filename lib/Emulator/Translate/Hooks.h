// Emits the calls from a kernel to the emulator.

#ifndef TOPK_LIB_EMULATOR_TRANSLATE_HOOKS_H
#define TOPK_LIB_EMULATOR_TRANSLATE_HOOKS_H

#include "Execute/Wave.h"
#include "Translate/HostKernel.h"
#include "Translate/SiteBuilder.h"

#include "llvm/IR/IRBuilder.h"

#include <type_traits>

namespace topk::emulator {

/// A plain function that calls a member of the thread's wave.
template <auto Member>
struct Hook;

template <typename Result, typename... Operands,
          Result (Wave::*Member)(Thread &, const Site &, Operands...)>
struct Hook<Member> {
  static Result call(Thread *thread, const Site *site,
                     Operands... operands) noexcept {
    Wave &wave = *thread->wave;
    return wave.guard(
        [&] { return (wave.*Member)(*thread, *site, operands...); });
  }
};

/// An IR builder for the body of a kernel. A hook's IR signature follows from
/// its C++ one, so the two cannot disagree.
class Hooks : public llvm::IRBuilder<> {
public:
  /// `thread` and `registers` are the arguments of the `Kernel::Entry`.
  Hooks(Kernel &kernel, llvm::Function &body, llvm::Value *thread,
        llvm::Value *registers)
      : IRBuilder(body.getContext()), kernel(kernel), body(body),
        thread(thread), registers(registers) {}

  /// Calls a member of `Wave`. Each operand is an IR value or a constant.
  template <auto Member>
  llvm::Value *call(const Site &site, auto... operands) {
    return callFunction(&Hook<Member>::call, thread, addressOf(&site),
                        operands...);
  }

  /// Reads the field of `Registers` that lies at `offset`.
  llvm::Value *readRegister(size_t offset, llvm::Type *type) {
    return CreateLoad(type, CreatePtrAdd(registers, getInt64(offset)));
  }

  /// Not an addrspacecast, for which fast instruction selection gives up.
  llvm::Value *castPointer(llvm::Value *pointer, llvm::Type *type) {
    if (pointer->getType() == type)
      return pointer;
    return CreateIntToPtr(CreatePtrToInt(pointer, getInt64Ty()), type);
  }

  /// Throws the error for an instruction that the emulator does not model.
  [[noreturn]] void refuse(const llvm::Instruction &instruction,
                           const llvm::Twine &what) const {
    refuseKernel(kernel.name, what + " at " + describeLocation(instruction) +
                                  " is not supported");
  }

  Kernel &kernel;
  llvm::Function &body;

private:
  template <typename Result, typename... Parameters>
  llvm::Value *callFunction(Result (*function)(Parameters...) noexcept,
                            auto... operands) {
    auto *type = llvm::FunctionType::get(
        typeOf<Result>(), {typeOf<Parameters>()...}, /*isVarArg=*/false);
    return CreateCall(type, addressOf(function),
                      {convert(operands, typeOf<Parameters>())...});
  }

  template <typename T>
  llvm::Type *typeOf() {
    if constexpr (std::is_void_v<T>) {
      return getVoidTy();
    } else if constexpr (std::is_pointer_v<T>) {
      return getPtrTy();
    } else {
      static_assert(sizeof(T) >= 4, "the ABI would need it extended");
      return getIntNTy(8 * sizeof(T));
    }
  }

  template <typename T>
  llvm::Value *convert(T operand, llvm::Type *type) {
    if constexpr (!std::is_pointer_v<T>)
      return llvm::ConstantInt::get(type, static_cast<uint64_t>(operand));
    else if (type->isPointerTy())
      return castPointer(operand, type);
    else
      return CreateZExt(operand, type);
  }

  template <typename T>
  llvm::Value *addressOf(T *object) {
    return CreateIntToPtr(getInt64(reinterpret_cast<uintptr_t>(object)),
                          getPtrTy());
  }

  llvm::Value *thread;
  llvm::Value *registers;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_TRANSLATE_HOOKS_H
