// Runs a cluster's threads one at a time, in an order drawn from a seed.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_SCHEDULER_H
#define TOPK_LIB_EMULATOR_EXECUTE_SCHEDULER_H

#include "Execute/Fiber.h"
#include "Grid.h"
#include "Mapping.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <random>
#include <vector>

namespace topk::emulator {

class Scheduler {
public:
  using Body = llvm::function_ref<void(ThreadId)>;

  /// Runs `body` for every thread of `warps` warps, until none is ready or one
  /// calls `stop`. Threads that are then suspended are dropped.
  void run(uint32_t warps, size_t frameBytes, uint64_t seed, Body body);

  /// Makes suspended lanes ready. They may include the running thread, if it
  /// is about to suspend.
  void wake(uint32_t warp, uint32_t lanes);
  /// Runs other threads, and returns once the running one has been woken.
  void suspend();
  /// Ends `run`.
  [[noreturn]] void stop();

private:
  static void runThread(void *scheduler);
  void reserveStacks(size_t threads, size_t frameBytes);
  uint32_t randomBelow(uint32_t bound);
  Fiber &pickNext();

  Mapping stacks;
  size_t stackBytes = 0;
  Fiber host;
  std::vector<Fiber> fibers;
  Body threadBody;

  /// For each warp, the lanes that can run.
  std::vector<uint32_t> readyLanes;
  /// The warps that have such lanes, apart from the running thread's.
  std::vector<uint32_t> readyWarps;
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
