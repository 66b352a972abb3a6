#include "Execute/Wave.h"

#include "Lanes.h"
#include "topk/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Compiler.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/xxhash.h"

#include <algorithm>
#include <utility>

using llvm::formatv;

namespace topk::emulator {

using State = Thread::State;

//===----------------------------------------------------------------------===//
// Starting and finishing
//===----------------------------------------------------------------------===//

/// The bit of the driver's barrier that flips when all blocks have arrived.
constexpr uint32_t kPhaseBit = 1U << 31;

void Wave::reset(uint64_t seed) {
  const Kernel &kernel = grid->kernel;
  size_t sharedBytes =
      std::max<size_t>(grid->waveBlocks, kMaxClusterSize) * kSharedStride;
  if (sharedBytes > sharedMemory.get_deleter().bytes)
    sharedMemory = mapSparse(sharedBytes);
  blocks.clear();
  for (uint32_t rank = 0; rank < grid->waveBlocks; ++rank) {
    std::byte *shared = sharedMemory.get() + rank * kSharedStride;
    std::fill_n(shared, kernel.sharedBytes, kPoison);
    blocks.push_back({.shared = shared, .live = kernel.blockSize});
  }

  liveThreads = absentThreads = grid->waveBlocks * kernel.blockSize;
  phases = 0;
  warps.assign(liveThreads / kWarpSize, {});
  threads.clear();
  for (ThreadId id = 0; id < liveThreads; ++id)
    threads.push_back({.wave = this, .id = id});
  spins = {};
  // Earlier launches may have left the barrier in either phase.
  driverMemory[1] = seed & kPhaseBit;
}

void Wave::run(const Grid &newGrid, bool check, uint64_t seed) {
  grid = &newGrid;
  uint64_t waveSeed = llvm::xxh3_64bits(std::bit_cast<std::array<uint8_t, 16>>(
      std::array<uint64_t, 2>{seed, grid->wave}));
  reset(waveSeed);
  checker.reset();
  if (check)
    checker.emplace(
        *grid, std::span(sharedMemory.get(), sharedMemory.get_deleter().bytes),
        grid->cooperative ? &driverMemory[1] : nullptr, shadow);

  scheduler.run(
      warps.size(), grid->kernel.frameBytes, waveSeed,
      [this](ThreadId id) { runThread(threads[id]); },
      [this] { return !fault && retrySpins(); });
  if (fault)
    std::rethrow_exception(std::exchange(fault, nullptr));
  if (liveThreads != 0)
    reportStall();
  checkDriversBarrier();
}

// UBSan looks for a signature in front of the callee, which the JIT omits.
LLVM_NO_SANITIZE("function") void Wave::runThread(Thread &thread) {
  uint32_t blockSize = grid->kernel.blockSize;
  uint32_t index = thread.id / blockSize;
  auto block = static_cast<uint32_t>(grid->numberOf(index));
  uint64_t driver =
      grid->cooperative ? reinterpret_cast<uintptr_t>(driverMemory.data()) : 0;
  Registers registers = {.shared = blocks[index].shared,
                         .thread = thread.id % blockSize,
                         .blockSize = blockSize,
                         .lane = thread.id % kWarpSize,
                         .block = block,
                         .blocks = grid->waves * grid->waveBlocks,
                         .cluster = block / grid->clusterSize,
                         .rank = block % grid->clusterSize,
                         .clusterSize = grid->clusterSize,
                         .driverHigh = llvm::Hi_32(driver),
                         .driverLow = llvm::Lo_32(driver)};
  grid->kernel.entry(&thread, &registers, grid->values.data());
  guard([&] { finishThread(thread); });
}

void Wave::finishThread(Thread &thread) {
  thread.state = State::Exited;
  --liveThreads;
  uint32_t rank = thread.id / grid->kernel.blockSize;
  if (--blocks[rank].live == 0 && checker)
    checker->finishBlock(rank);
  if (thread.arrivals == phases)
    countArrival();
}

void Wave::trapIf(Thread &thread, const Site &site, Trap trap,
                  uint32_t condition) {
  constexpr std::array kFaults = {
      "the kernel trapped", "the kernel reached code marked unreachable",
      "an integer division by zero, or one that overflows"};
  if (condition != 0)
    grid->report(thread.id, site, kFaults[static_cast<size_t>(trap)]);
}

//===----------------------------------------------------------------------===//
// Warp operations and barriers
//===----------------------------------------------------------------------===//

void Wave::wait(Thread &thread, const Site &site, State state) {
  thread.site = &site;
  thread.state = state;
  scheduler.suspend();
  thread.state = State::Ready;
}

/// Whether all lanes of the thread's warp operation wait in that same one.
bool Wave::isWarpComplete(const Thread &thread) const {
  uint32_t warp = thread.id / kWarpSize;
  if ((thread.lanes & ~warps[warp].inOperation) != 0)
    return false;
  bool same = true;
  forEachLane(thread.lanes, [&](uint32_t lane) {
    const Thread &other = threads[warp * kWarpSize + lane];
    same &= other.site == thread.site && other.lanes == thread.lanes;
  });
  return same;
}

uint32_t Wave::warpOperation(Thread &thread, const Site &site,
                             WarpOperation operation, uint32_t lanes,
                             uint64_t value, uint32_t source, uint32_t clamp) {
  uint32_t index = thread.id / kWarpSize;
  uint32_t lane = thread.id % kWarpSize;
  if (((lanes >> lane) & 1) == 0)
    grid->report(thread.id, site,
                 formatv("the mask {0:x8} of a warp operation leaves out the "
                         "thread's own lane",
                         lanes));

  Warp &warp = warps[index];
  warp.operands[lane] = {value, source, clamp};
  warp.inOperation |= 1U << lane;
  thread.site = &site;
  thread.lanes = lanes;
  if (isWarpComplete(thread)) {
    evaluate(operation, lanes, warp.operands, warp.results);
    if (checker && operation == WarpOperation::Barrier)
      checker->order().warpBarrier(index, lanes);
    warp.inOperation &= ~lanes;
    scheduler.wake(index, lanes);
  }
  wait(thread, site, State::InWarp);
  return warp.results[lane];
}

uint32_t Wave::blockBarrier(Thread &thread, const Site &site,
                            uint32_t predicate) {
  uint32_t blockSize = grid->kernel.blockSize;
  uint32_t rank = thread.id / blockSize;
  Block &block = blocks[rank];
  if (block.arrived == 0)
    block.first = thread.id;
  else if (const Site &other = *threads[block.first].site; &other != &site)
    grid->report(thread.id, site,
                 "not all threads reach this block barrier: " +
                     grid->describe(block.first, other) + " waits at another");

  block.count += predicate;
  if (++block.arrived == blockSize) {
    block.arrived = 0;
    block.result = std::exchange(block.count, 0);
    if (checker)
      checker->order().blockBarrier(rank);
    for (ThreadId id = 0; id < blockSize; id += kWarpSize)
      scheduler.wake((rank * blockSize + id) / kWarpSize, kAllLanes);
  }
  wait(thread, site, State::InBlock);
  return block.result;
}

/// Notes that a thread has arrived at the cluster's barrier, or has exited.
void Wave::countArrival() {
  if (--absentThreads != 0 || liveThreads == 0)
    return;
  ++phases;
  absentThreads = liveThreads;
  if (checker)
    checker->order().completePhase();
  for (auto [index, warp] : llvm::enumerate(warps))
    if (warp.inCluster != 0)
      scheduler.wake(index, std::exchange(warp.inCluster, 0));
}

void Wave::sharedFence(Thread &thread, const Site &) {
  if (checker)
    checker->order().sharedFence(thread.id);
}

void Wave::clusterArrive(Thread &thread, const Site &site, uint32_t releases) {
  if (grid->cooperative)
    grid->report(thread.id, site,
                 "a cooperative launch has no cluster barrier");
  if (thread.arrivals != thread.waits)
    grid->report(thread.id, site,
                 "a second arrival at the cluster barrier without a wait");
  ++thread.arrivals;
  if (checker)
    checker->order().arrive(thread.id, releases != 0);
  countArrival();
}

void Wave::clusterWait(Thread &thread, const Site &site) {
  if (thread.arrivals == thread.waits)
    grid->report(thread.id, site,
                 "deadlock: a wait at the cluster barrier without an arrival");
  if (phases < thread.arrivals) {
    warps[thread.id / kWarpSize].inCluster |= 1U << (thread.id % kWarpSize);
    wait(thread, site, State::InCluster);
  }
  ++thread.waits;
  if (checker)
    checker->order().wait(thread.id);
}

void Wave::waitForGrid(Thread &thread, const Site &) {
  // The previous kernel has always finished, so only the checker cares.
  if (checker)
    checker->waitForGrid(thread.id);
}

//===----------------------------------------------------------------------===//
// Synchronisation through global memory
//===----------------------------------------------------------------------===//

// A spin must end on the first value that lets it. From a later one, it would
// acquire what a fast block did after the barrier, and that would hide races.
// An update therefore hands over to its word's sleepers, and nothing new is
// released until all of them have loaded the word.

void Wave::releaseFence(Thread &thread, const Site &) {
  scheduler.yieldToUrgent();
  if (checker)
    checker->order().releaseFence(thread.id);
}

void Wave::afterAtomicUpdate(Thread &thread, const Site &, const void *word) {
  if (checker)
    checker->order().update(thread.id, word);
  if (Spins::Threads sleepers = spins.afterUpdate(word); !sleepers.empty())
    scheduler.yieldTo(sleepers);
}

void Wave::beforeAtomicLoad(Thread &thread, const Site &site, const void *word,
                            uint32_t acquires) {
  if (spins.beforeLoad(thread.id, word))
    wait(thread, site, State::InSpin);
  if (checker && acquires != 0)
    checker->order().acquire(thread.id, word);
}

bool Wave::retrySpins() {
  Spins::Threads sleepers = spins.retry();
  for (ThreadId id : sleepers)
    scheduler.wake(id / kWarpSize, 1U << (id % kWarpSize));
  return !sleepers.empty();
}

void Wave::checkDriversBarrier() const {
  if ((driverMemory[1] & ~kPhaseBit) != 0)
    throw Error(ErrorKind::Device,
                "kernel '" + grid->kernel.name +
                    "': not all blocks reach the driver's barrier, which a "
                    "later launch may use again");
}

//===----------------------------------------------------------------------===//
// Stalls
//===----------------------------------------------------------------------===//

/// Returns a thread that keeps `thread` waiting, in a wave that has stalled.
const Thread &Wave::findAwaited(const Thread &thread) const {
  uint32_t blockSize = grid->kernel.blockSize;
  return *llvm::find_if(threads, [&](const Thread &other) {
    if (thread.state == State::InCluster)
      return other.state != State::Exited && other.arrivals == phases;
    if (thread.state == State::InBlock)
      return other.id / blockSize == thread.id / blockSize &&
             other.state != State::InBlock;
    return other.id / kWarpSize == thread.id / kWarpSize &&
           ((thread.lanes >> (other.id % kWarpSize)) & 1) != 0 &&
           (other.state != State::InWarp || other.site != thread.site ||
            other.lanes != thread.lanes);
  });
}

static std::string describeWait(const Thread &thread) {
  if (thread.state == State::InWarp)
    return formatv("warp operation (mask {0:x8})", thread.lanes);
  return thread.state == State::InBlock ? "block barrier" : "cluster barrier";
}

void Wave::reportStall() const {
  uint32_t blockSize = grid->kernel.blockSize;
  std::vector<bool> hasSpin(blocks.size());
  for (const Thread &thread : threads)
    if (thread.state == State::InSpin)
      hasSpin[thread.id / blockSize] = true;
  // The narrowest wait is the likeliest cause of the others, but a thread that
  // spins holds up its whole block.
  const Thread &thread =
      *std::ranges::min_element(threads, {}, [&](const Thread &each) {
        return hasSpin[each.id / blockSize] && each.state != State::InSpin
                   ? State::Exited
                   : each.state;
      });
  if (thread.state == State::InSpin)
    grid->report(thread.id, *thread.site,
                 "deadlock: it spins on a word that no thread will update");
  const Thread &other = findAwaited(thread);
  if (other.state == State::Exited)
    grid->report(thread.id, *thread.site,
                 "not all threads reach this " + describeWait(thread) + ": " +
                     grid->describe(other.id) + " has exited");
  grid->report(thread.id, *thread.site,
               "deadlock: not all threads reach this " + describeWait(thread) +
                   ": " + grid->describe(other.id, *other.site) +
                   " waits in a " + describeWait(other));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void Wave::startCopy(Thread &thread, const Site &site, std::byte *destination,
                     const std::byte *source, uint32_t bytes,
                     uint32_t sourceBytes) {
  if (sourceBytes > bytes)
    grid->report(thread.id, site,
                 formatv("an asynchronous copy of {0} bytes reads {1}", bytes,
                         sourceBytes));
  if (checker)
    checker->startCopy(thread.id, site, destination, bytes);
  AsyncCopy copy = {&site, destination, bytes, thread.committedGroups, {}};
  std::copy_n(source, sourceBytes, copy.data.begin());
  thread.copies.push_back(copy);
}

void Wave::commitCopies(Thread &thread, const Site &) {
  ++thread.committedGroups;
}

void Wave::waitForCopies(Thread &thread, const Site &, uint32_t newest) {
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() &&
         thread.committedGroups - copy->group > newest;
       ++copy) {
    std::copy_n(copy->data.begin(), copy->bytes, copy->destination);
    if (checker)
      checker->finishCopy(thread.id, *copy->site, copy->destination,
                          copy->bytes);
  }
  thread.copies.erase(thread.copies.begin(), copy);
}

void Wave::checkAccess(Thread &thread, const Site &site,
                       const std::byte *address, uint64_t bytes) {
  checker->access(thread.id, site, address, bytes);
}

void Wave::checkObjectAccess(Thread &thread, const Site &site,
                             const std::byte *address, uint64_t bytes,
                             const std::byte *object, uint64_t objectBytes) {
  checker->accessObject(thread.id, site, address, bytes, object, objectBytes);
}

} // namespace topk::emulator
