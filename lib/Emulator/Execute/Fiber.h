// A stack to run on, and the switch from one to another.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_FIBER_H
#define TOPK_LIB_EMULATOR_EXECUTE_FIBER_H

// boost::context::fiber unwinds its stack when it is destroyed. Ours hold
// compiled kernels, which cannot be unwound, so we use the layer below it.
#include <boost/context/detail/fcontext.hpp>

#include <cstddef>
#include <span>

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

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_EXECUTE_FIBER_H
