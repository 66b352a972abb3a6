// Runs a wave's threads one at a time, in an order drawn from a seed.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_SCHEDULER_H
#define TOPK_LIB_EMULATOR_EXECUTE_SCHEDULER_H

#include "Execute/Fiber.h"
#include "Grid.h"
#include "Mapping.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <deque>
#include <random>
#include <vector>

namespace topk::emulator {

class Scheduler {
public:
  using Body = llvm::function_ref<void(ThreadId)>;

  /// Runs `body` for every thread of `warps` warps. When none is ready, or one
  /// calls `stop`, `revive` may wake some, and returns whether it did. If not,
  /// the run ends, and the threads that are suspended are dropped.
  void run(uint32_t warps, size_t frameBytes, uint64_t seed, Body body,
           llvm::function_ref<bool()> revive);

  /// Makes suspended lanes ready. They may include the running thread, if it
  /// is about to suspend.
  void wake(uint32_t warp, uint32_t lanes);
  /// Runs other threads, and returns once the running one has been woken.
  void suspend();
  /// Makes the suspended `threads` *urgent*, and after them the running one.
  /// Urgent threads run before all others, each until it suspends again.
  void yieldTo(llvm::ArrayRef<ThreadId> threads);
  /// Returns once each thread that is urgent now has had its turn.
  void yieldToUrgent();
  /// Returns to `run`.
  [[noreturn]] void stop();

private:
  static void runThread(void *scheduler);
  void reserveStacks(size_t threads, size_t frameBytes);
  uint32_t randomBelow(uint32_t bound);
  Fiber &pickNext();
  Fiber &pickUrgent();

  Mapping stacks;
  size_t stackBytes = 0;
  Fiber host;
  std::vector<Fiber> fibers;
  Body threadBody;

  /// For each warp, the lanes that can run.
  std::vector<uint32_t> readyLanes;
  /// The warps that have such lanes, apart from the running thread's.
  std::vector<uint32_t> readyWarps;
  std::deque<ThreadId> urgent;
  ThreadId running = 0;
  uint32_t unfinished = 0;
  /// Knuth's MMIX generator. We draw at every switch, so it has to be cheap.
  std::linear_congruential_engine<uint64_t, 6364136223846793005U,
                                  1442695040888963407U, 0>
      random;
};

inline void Scheduler::suspend() {
  Fiber &self = fibers[running];
  Fiber &next = pickNext();
  if (&next != &self)
    self.switchTo(next);
}

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_EXECUTE_SCHEDULER_H
