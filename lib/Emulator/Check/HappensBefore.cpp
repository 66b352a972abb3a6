#include "Check/HappensBefore.h"

#include "Lanes.h"

#include <algorithm>
#include <span>

namespace topk::emulator {

template <typename T>
static void raiseTo(T &value, T floor) {
  value = std::max(value, floor);
}

HappensBefore::HappensBefore(uint32_t blockSize, uint32_t clusterSize)
    : blockSize(blockSize), threads(size_t{blockSize} * clusterSize),
      warpTimes(threads.size() / kWarpSize), blockTimes(clusterSize),
      blockWaits(clusterSize) {
  pending.fill({std::vector<Time>(threads.size()), warpTimes, blockTimes});
}

void HappensBefore::warpBarrier(uint32_t warp, uint32_t lanes) {
  ++now;
  auto clocks = std::span(threads).subspan(size_t{warp} * kWarpSize, kWarpSize);
  uint32_t acquired = 0;
  forEachLane(lanes,
              [&](uint32_t lane) { raiseTo(acquired, clocks[lane].acquired); });
  forEachLane(lanes, [&](uint32_t lane) { clocks[lane].acquired = acquired; });
  if (lanes == kAllLanes) {
    warpTimes[warp] = now;
    return;
  }

  std::vector<Time> joined(kWarpSize);
  forEachLane(lanes, [&](uint32_t lane) {
    for (size_t other = 0; other < clocks[lane].lanes.size(); ++other)
      raiseTo(joined[other], clocks[lane].lanes[other]);
    joined[lane] = now;
  });
  forEachLane(lanes, [&](uint32_t lane) { clocks[lane].lanes = joined; });
}

void HappensBefore::blockBarrier(uint32_t block) {
  blockTimes[block] = ++now;
  for (ThreadClock &clock :
       std::span(threads).subspan(size_t{block} * blockSize, blockSize))
    raiseTo(clock.acquired, blockWaits[block]);
}

HappensBefore::Past HappensBefore::pastOf(ThreadId thread) {
  return {++now, warpTimes[thread / kWarpSize], blockTimes[blockOf(thread)],
          threads[thread].lanes};
}

void HappensBefore::release(ThreadId thread, const Past &past,
                            Release &into) const {
  uint32_t warp = thread / kWarpSize;
  raiseTo(into.threads[thread], past.thread);
  raiseTo(into.warps[warp], past.warp);
  raiseTo(into.blocks[blockOf(thread)], past.block);
  for (uint32_t lane = 0; lane < past.lanes.size(); ++lane)
    raiseTo(into.threads[warp * kWarpSize + lane], past.lanes[lane]);
}

void HappensBefore::sharedFence(ThreadId thread) {
  threads[thread].fenced = pastOf(thread);
}

void HappensBefore::arrive(ThreadId thread, bool releases) {
  ThreadClock &clock = threads[thread];
  ++clock.arrivals;
  auto &[others, ownShared] = pending;
  if (!releases) {
    release(thread, clock.fenced, ownShared);
    return;
  }
  Past past = pastOf(thread);
  release(thread, past, others);
  release(thread, past, ownShared);
}

void HappensBefore::completePhase() { published[++phases % 2] = pending; }

void HappensBefore::wait(ThreadId thread) {
  ThreadClock &clock = threads[thread];
  raiseTo(clock.acquired, clock.arrivals);
  raiseTo(blockWaits[blockOf(thread)], clock.arrivals);
}

} // namespace topk::emulator
