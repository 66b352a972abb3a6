#include "Execute/Fiber.h"

#include <cstdlib>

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

void Fiber::start(Transfer transfer) {
  Fiber &self = land(transfer, nullptr);
  self.body(self.argument);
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
