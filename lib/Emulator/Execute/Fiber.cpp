#include "Execute/Fiber.h"

#include "llvm/Support/Compiler.h"

#include <cstdlib>

#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/asan_interface.h>
#endif

namespace topk::emulator {

void Fiber::prepare(std::span<std::byte> stack, Body *newBody,
                    void *newArgument) {
  body = newBody;
  argument = newArgument;
  stackBottom = stack.data();
  stackBytes = stack.size();
  context = boost::context::detail::make_fcontext(stack.data() + stack.size(),
                                                  stack.size(), start);
}

Fiber::Transfer Fiber::jump(Fiber &next, void **fakeStack) {
  successor = &next;
#if LLVM_ADDRESS_SANITIZER_BUILD
  __sanitizer_start_switch_fiber(fakeStack, next.stackBottom, next.stackBytes);
#endif
  return boost::context::detail::jump_fcontext(next.context, this);
}

/// Completes a switch on the new stack, and returns the fiber that now runs.
Fiber &Fiber::land(Transfer transfer, void *fakeStack) {
  auto *previous = static_cast<Fiber *>(transfer.data);
  previous->context = transfer.fctx;
#if LLVM_ADDRESS_SANITIZER_BUILD
  // This is also how we learn the bounds of the host's stack.
  __sanitizer_finish_switch_fiber(fakeStack, &previous->stackBottom,
                                  &previous->stackBytes);
#endif
  return *previous->successor;
}

void Fiber::start(Transfer transfer) {
  Fiber &self = land(transfer, nullptr);
  self.body(self.argument);
}

void Fiber::switchTo(Fiber &next) {
  void *fakeStack = nullptr;
  Transfer transfer = jump(next, &fakeStack);
  land(transfer, fakeStack);
}

void Fiber::leaveFor(Fiber &next) {
  jump(next, nullptr);
  std::abort(); // Unreachable, since nothing resumes this fiber.
}

void Fiber::drop() {
#if LLVM_ADDRESS_SANITIZER_BUILD
  __asan_unpoison_memory_region(stackBottom, stackBytes);
#endif
  context = nullptr;
}

} // namespace topk::emulator
