// Runs the blocks of one wave together, and gives meaning to the instructions
// that involve more than one thread.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_WAVE_H
#define TOPK_LIB_EMULATOR_EXECUTE_WAVE_H

#include "Check/Checker.h"
#include "Execute/Scheduler.h"
#include "Execute/Spins.h"
#include "Execute/WarpOperation.h"
#include "Grid.h"
#include "Mapping.h"

#include <exception>
#include <vector>

namespace topk::emulator {

class Wave;

/// A `cp.async` that its thread has not waited for. It takes effect at the
/// wait, which is the latest that a GPU allows.
struct AsyncCopy {
  const Site *site;
  std::byte *destination;
  uint32_t bytes;
  /// How many groups the thread had committed before it.
  uint32_t group;
  std::array<std::byte, 16> data;
};

struct Thread {
  enum class State : uint8_t {
    Ready,
    InWarp,
    InBlock,
    InCluster,
    InSpin,
    Exited
  };

  Wave *wave = nullptr;
  ThreadId id = 0;
  State state = State::Ready;
  /// Where it waits, and in a warp operation, for which lanes.
  const Site *site = nullptr;
  uint32_t lanes = 0;
  /// How often it has arrived at the cluster's barrier, and waited there.
  uint32_t arrivals = 0;
  uint32_t waits = 0;
  uint32_t committedGroups = 0;
  std::vector<AsyncCopy> copies;
};

/// Why a thread cannot go on, whether or not checks are on.
enum class Trap : uint32_t { Explicit, Unreachable, Division };

/// It keeps its stacks and memory from one run to the next.
class Wave {
public:
  /// Runs `grid.wave` to its end, or throws the first fault.
  void run(const Grid &grid, bool check, uint64_t seed);

  /// Runs `action` for a thread. If it throws, the run ends with that
  /// exception, which thus never reaches the kernel's frames.
  template <typename Action>
  LLVM_ATTRIBUTE_ALWAYS_INLINE auto guard(Action action) noexcept {
    try {
      return action();
    } catch (...) {
      fault = std::current_exception();
    }
    scheduler.stop();
  }

  // A kernel calls the rest, through `Hooks`. Flags are passed as integers.

  uint32_t warpOperation(Thread &thread, const Site &site,
                         WarpOperation operation, uint32_t lanes,
                         uint64_t value, uint32_t source, uint32_t clamp);
  /// Returns the number of threads whose `predicate` is 1.
  uint32_t blockBarrier(Thread &thread, const Site &site, uint32_t predicate);
  void sharedFence(Thread &thread, const Site &site);
  void clusterArrive(Thread &thread, const Site &site, uint32_t releases);
  void clusterWait(Thread &thread, const Site &site);
  void waitForGrid(Thread &thread, const Site &site);

  // The blocks of a cooperative launch synchronise with these three.

  void releaseFence(Thread &thread, const Site &site);
  void afterAtomicUpdate(Thread &thread, const Site &site, const void *word);
  void beforeAtomicLoad(Thread &thread, const Site &site, const void *word,
                        uint32_t acquires);

  /// Copies `sourceBytes`, and pads them with zeros to `bytes`.
  void startCopy(Thread &thread, const Site &site, std::byte *destination,
                 const std::byte *source, uint32_t bytes, uint32_t sourceBytes);
  void commitCopies(Thread &thread, const Site &site);
  /// Completes all committed groups but the `newest`.
  void waitForCopies(Thread &thread, const Site &site, uint32_t newest);

  void trapIf(Thread &thread, const Site &site, Trap trap, uint32_t condition);

  // Only a checked kernel calls these.

  void checkAccess(Thread &thread, const Site &site, const std::byte *address,
                   uint64_t bytes);
  /// Checks an access to a constant table or a local array.
  void checkObjectAccess(Thread &thread, const Site &site,
                         const std::byte *address, uint64_t bytes,
                         const std::byte *object, uint64_t objectBytes);

private:
  struct Warp {
    /// The lanes that wait in a warp operation, and at the cluster's barrier.
    uint32_t inOperation = 0;
    uint32_t inCluster = 0;
    PerLane<LaneOperands> operands;
    PerLane<uint32_t> results;
  };

  struct Block {
    std::byte *shared = nullptr;
    uint32_t live = 0;
    /// The threads at the barrier, the first of them, and their predicates.
    uint32_t arrived = 0;
    ThreadId first = 0;
    uint32_t count = 0;
    /// The count at the last barrier that completed.
    uint32_t result = 0;
  };

  void reset(uint64_t seed);
  void runThread(Thread &thread);
  void finishThread(Thread &thread);
  void wait(Thread &thread, const Site &site, Thread::State state);
  bool isWarpComplete(const Thread &thread) const;
  void countArrival();
  bool retrySpins();
  void checkDriversBarrier() const;
  const Thread &findAwaited(const Thread &thread) const;
  [[noreturn]] void reportStall() const;

  const Grid *grid = nullptr;
  Scheduler scheduler;
  Mapping sharedMemory;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<Block> blocks;
  uint32_t liveThreads = 0;
  /// The completed phases of the cluster's barrier, and the live threads that
  /// have yet to arrive in the current one.
  uint32_t phases = 0;
  uint32_t absentThreads = 0;
  Spins spins;
  /// What the driver gives a cooperative launch. The second word is a barrier.
  std::array<uint32_t, 2> driverMemory{};

  ShadowMemory shadow;
  std::optional<Checker> checker;
  std::exception_ptr fault;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_EXECUTE_WAVE_H
