#include "Execute/Cluster.h"

#include "Lanes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Compiler.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <algorithm>
#include <utility>

using llvm::formatv;

namespace topk::emulator {

using State = Thread::State;

//===----------------------------------------------------------------------===//
// Starting and finishing
//===----------------------------------------------------------------------===//

void Cluster::reset() {
  const Kernel &kernel = grid->kernel;
  if (!sharedMemory)
    sharedMemory = mapSparse(kMaxClusterSize * kSharedStride);
  blocks.clear();
  for (uint32_t rank = 0; rank < grid->clusterSize; ++rank) {
    std::byte *shared = sharedMemory.get() + rank * kSharedStride;
    std::fill_n(shared, kernel.sharedBytes, kPoison);
    blocks.push_back({.shared = shared, .live = kernel.blockSize});
  }

  liveThreads = absentThreads = grid->clusterSize * kernel.blockSize;
  phases = 0;
  warps.assign(liveThreads / kWarpSize, {});
  threads.clear();
  for (ThreadId id = 0; id < liveThreads; ++id)
    threads.push_back({.cluster = this, .id = id});
}

void Cluster::run(const Grid &newGrid, bool check, uint64_t seed) {
  grid = &newGrid;
  reset();
  checker.reset();
  if (check)
    checker.emplace(*grid, sharedMemory.get(), shadow);

  auto key = std::bit_cast<std::array<uint8_t, 16>>(
      std::array<uint64_t, 2>{seed, grid->row});
  scheduler.run(warps.size(), grid->kernel.frameBytes, llvm::xxh3_64bits(key),
                [this](ThreadId id) { runThread(threads[id]); });
  if (fault)
    std::rethrow_exception(std::exchange(fault, nullptr));
  if (liveThreads != 0)
    reportStall();
}

// UBSan looks for a signature in front of the callee, which the JIT omits.
LLVM_NO_SANITIZE("function") void Cluster::runThread(Thread &thread) {
  uint32_t blockSize = grid->kernel.blockSize;
  uint32_t rank = thread.id / blockSize;
  Registers registers = {.shared = blocks[rank].shared,
                         .thread = thread.id % blockSize,
                         .blockSize = blockSize,
                         .lane = thread.id % kWarpSize,
                         .block = grid->row * grid->clusterSize + rank,
                         .blocks = grid->rows * grid->clusterSize,
                         .cluster = grid->row,
                         .rank = rank,
                         .clusterSize = grid->clusterSize};
  grid->kernel.entry(&thread, &registers, grid->values.data());
  guard([&] { finishThread(thread); });
}

void Cluster::finishThread(Thread &thread) {
  thread.state = State::Exited;
  --liveThreads;
  uint32_t rank = thread.id / grid->kernel.blockSize;
  if (--blocks[rank].live == 0 && checker)
    checker->finishBlock(rank);
  if (thread.arrivals == phases)
    countArrival();
}

void Cluster::trapIf(Thread &thread, const Site &site, Trap trap,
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

void Cluster::wait(Thread &thread, const Site &site, State state) {
  thread.site = &site;
  thread.state = state;
  scheduler.suspend();
  thread.state = State::Ready;
}

/// Whether all lanes of the thread's warp operation wait in that same one.
bool Cluster::isWarpComplete(const Thread &thread) const {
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

uint32_t Cluster::warpOperation(Thread &thread, const Site &site,
                                WarpOperation operation, uint32_t lanes,
                                uint64_t value, uint32_t source,
                                uint32_t clamp) {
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

uint32_t Cluster::blockBarrier(Thread &thread, const Site &site,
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
void Cluster::countArrival() {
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

void Cluster::sharedFence(Thread &thread, const Site &) {
  if (checker)
    checker->order().sharedFence(thread.id);
}

void Cluster::clusterArrive(Thread &thread, const Site &site,
                            uint32_t releases) {
  if (thread.arrivals != thread.waits)
    grid->report(thread.id, site,
                 "a second arrival at the cluster barrier without a wait");
  ++thread.arrivals;
  if (checker)
    checker->order().arrive(thread.id, releases != 0);
  countArrival();
}

void Cluster::clusterWait(Thread &thread, const Site &site) {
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

void Cluster::waitForGrid(Thread &thread, const Site &) {
  // The previous kernel has always finished, so only the checker cares.
  if (checker)
    checker->waitForGrid(thread.id);
}

//===----------------------------------------------------------------------===//
// Stalls
//===----------------------------------------------------------------------===//

/// Returns a thread that keeps `thread` waiting, in a cluster that has stalled.
const Thread &Cluster::findAwaited(const Thread &thread) const {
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

void Cluster::reportStall() const {
  // The narrowest wait is the likeliest cause of the others.
  const Thread &thread = *std::ranges::min_element(threads, {}, &Thread::state);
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

void Cluster::startCopy(Thread &thread, const Site &site,
                        std::byte *destination, const std::byte *source,
                        uint32_t bytes, uint32_t sourceBytes) {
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

void Cluster::commitCopies(Thread &thread, const Site &) {
  ++thread.committedGroups;
}

void Cluster::waitForCopies(Thread &thread, const Site &, uint32_t newest) {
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

void Cluster::checkAccess(Thread &thread, const Site &site,
                          const std::byte *address, uint64_t bytes) {
  checker->access(thread.id, site, address, bytes);
}

void Cluster::checkObjectAccess(Thread &thread, const Site &site,
                                const std::byte *address, uint64_t bytes,
                                const std::byte *object, uint64_t objectBytes) {
  checker->accessObject(thread.id, site, address, bytes, object, objectBytes);
}

} // namespace topk::emulator
