// A stack to run on, and the switch from one to another.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_FIBER_H
#define TOPK_LIB_EMULATOR_EXECUTE_FIBER_H

#include "llvm/Support/Compiler.h"

// boost::context::fiber unwinds its stack when it is destroyed. Ours hold
// compiled kernels, which cannot be unwound, so we use the layer below it.
#include <boost/context/detail/fcontext.hpp>

#include <cstddef>
#include <span>

#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/asan_interface.h>
#endif

namespace topk::emulator {

/// Until it is prepared, a fiber stands for the host's own stack. A suspended
/// fiber may be dropped: nothing on its stack is destroyed.
class Fiber {
public:
  /// It must end with `leaveFor`, and not return.
  using Body = void(void *argument);

  void prepare(std::span<std::byte> stack, Body *body, void *argument);

  /// Suspends this fiber, which must be the running one, and resumes `next`.
  void switchTo(Fiber &next);
  /// Likewise, but this fiber never resumes.
  [[noreturn]] void leaveFor(Fiber &next);

  /// Hints that this fiber will resume soon.
  void prefetch() const {
    for (size_t offset : {0, 64, 128, 192})
      __builtin_prefetch(static_cast<const std::byte *>(context) + offset);
  }

  /// Makes the stack of a suspended fiber fit for another use.
  void drop();

private:
  using Transfer = boost::context::detail::transfer_t;

  static void start(Transfer transfer);
  static Fiber &land(Transfer transfer, void *fakeStack);
  Transfer jump(Fiber &next, void **fakeStack);

  boost::context::detail::fcontext_t context = nullptr;
  /// The fiber that this one last switched to.
  Fiber *successor = nullptr;
  Body *body = nullptr;
  void *argument = nullptr;
  const void *stackBottom = nullptr;
  size_t stackBytes = 0;
};

// A switch is inline, since the processor mispredicts each return after one.

inline Fiber::Transfer Fiber::jump(Fiber &next, void **fakeStack) {
  successor = &next;
#if LLVM_ADDRESS_SANITIZER_BUILD
  __sanitizer_start_switch_fiber(fakeStack, next.stackBottom, next.stackBytes);
#endif
  return boost::context::detail::jump_fcontext(next.context, this);
}

/// Completes a switch on the new stack, and returns the fiber that now runs.
inline Fiber &Fiber::land(Transfer transfer, void *fakeStack) {
  auto *previous = static_cast<Fiber *>(transfer.data);
  previous->context = transfer.fctx;
#if LLVM_ADDRESS_SANITIZER_BUILD
  // This is also how we learn the bounds of the host's stack.
  __sanitizer_finish_switch_fiber(fakeStack, &previous->stackBottom,
                                  &previous->stackBytes);
#endif
  return *previous->successor;
}

inline void Fiber::switchTo(Fiber &next) {
  void *fakeStack = nullptr;
  Transfer transfer = jump(next, &fakeStack);
  land(transfer, fakeStack);
}

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_EXECUTE_FIBER_H
