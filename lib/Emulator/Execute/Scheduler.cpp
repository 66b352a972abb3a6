#include "Execute/Scheduler.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <numeric>

namespace topk::emulator {

void Scheduler::reserveStacks(size_t threads, size_t frameBytes) {
  // Room for the emulator's own frames, up to the throwing of a report. There
  // are no guard pages, since each would count against the limit on mappings.
  constexpr size_t kEmulatorBytes = size_t{64} << 10;
  // An odd number of cache lines keeps the stacks' tops in different sets.
  constexpr size_t kLineBytes = 64;
  size_t needed =
      (llvm::divideCeil(frameBytes + kEmulatorBytes, kLineBytes) | 1) *
      kLineBytes;
  stackBytes = std::max(stackBytes, needed);
  if (threads * stackBytes > stacks.get_deleter().bytes)
    stacks = mapSparse(threads * stackBytes);
}

void Scheduler::run(uint32_t warps, size_t frameBytes, uint64_t seed, Body body,
                    llvm::function_ref<bool()> revive) {
  unfinished = warps * kWarpSize;
  reserveStacks(unfinished, frameBytes);
  fibers.resize(unfinished);
  // Each fiber keeps the floating-point mode in which it was prepared. The
  // caller's might flush subnormals or round otherwise.
  std::fenv_t callerMode;
  std::fegetenv(&callerMode);
  std::fesetenv(FE_DFL_ENV);
  for (size_t i = 0; i < fibers.size(); ++i)
    fibers[i].prepare({stacks.get() + i * stackBytes, stackBytes}, runThread,
                      this);
  std::fesetenv(&callerMode);

  threadBody = body;
  random.seed(seed);
  urgent.clear();
  readyLanes.assign(warps, kAllLanes);
  readyWarps.resize(warps);
  std::iota(readyWarps.begin(), readyWarps.end(), 0);
  running = randomBelow(unfinished);
  std::erase(readyWarps, running / kWarpSize);

  do
    host.switchTo(pickNext());
  while (revive());
  if (unfinished != 0)
    for (Fiber &fiber : fibers)
      fiber.drop();
}

void Scheduler::runThread(void *scheduler) {
  auto &self = *static_cast<Scheduler *>(scheduler);
  ThreadId thread = self.running;
  self.threadBody(thread);
  --self.unfinished;
  self.fibers[thread].leaveFor(self.pickNext());
}

uint32_t Scheduler::randomBelow(uint32_t bound) {
  // Only the generator's high bits are good.
  return ((random() >> 32) * bound) >> 32;
}

Fiber &Scheduler::pickUrgent() {
  if (uint32_t warp = running / kWarpSize; readyLanes[warp] != 0)
    readyWarps.push_back(warp);
  running = urgent.front();
  urgent.pop_front();
  if (uint32_t warp = running / kWarpSize; readyLanes[warp] != 0)
    std::erase(readyWarps, warp);
  return fibers[running];
}

/// Returns the host's fiber if no thread is ready.
Fiber &Scheduler::pickNext() {
  if (!urgent.empty())
    return pickUrgent();
  // Staying with a warp keeps its stacks in the cache, so leave it only now and
  // then: on average once in this many switches.
  constexpr uint32_t kStay = 8 * kWarpSize;
  uint32_t warp = running / kWarpSize;
  if (readyLanes[warp] == 0 || randomBelow(kStay) == 0) {
    if (readyLanes[warp] != 0)
      readyWarps.push_back(warp);
    if (readyWarps.empty())
      return host;
    std::swap(readyWarps[randomBelow(readyWarps.size())], readyWarps.back());
    warp = readyWarps.back();
    readyWarps.pop_back();
    for (uint32_t lane = 0; lane < kWarpSize; ++lane)
      fibers[warp * kWarpSize + lane].prefetch();
  }

  int first = static_cast<int>(randomBelow(kWarpSize));
  uint32_t lane =
      (first + std::countr_zero(std::rotr(readyLanes[warp], first))) %
      kWarpSize;
  readyLanes[warp] &= ~(1U << lane);
  running = warp * kWarpSize + lane;
  return fibers[running];
}

void Scheduler::wake(uint32_t warp, uint32_t lanes) {
  if (readyLanes[warp] == 0 && warp != running / kWarpSize)
    readyWarps.push_back(warp);
  readyLanes[warp] |= lanes;
}

void Scheduler::yieldTo(llvm::ArrayRef<ThreadId> threads) {
  urgent.push_front(running);
  urgent.insert(urgent.begin(), threads.begin(), threads.end());
  suspend();
}

void Scheduler::yieldToUrgent() {
  urgent.push_back(running);
  suspend();
}

void Scheduler::stop() { fibers[running].leaveFor(host); }

} // namespace topk::emulator
