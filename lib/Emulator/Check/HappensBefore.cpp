#include "Check/HappensBefore.h"

#include "Lanes.h"

#include <algorithm>
#include <span>
#include <utility>

namespace topk::emulator {

template <typename T>
static void raiseTo(T &value, T floor) {
  value = std::max(value, floor);
}

static void raiseEach(std::vector<uint32_t> &values,
                      const std::vector<uint32_t> &floors) {
  values.resize(std::max(values.size(), floors.size()));
  for (size_t i = 0; i < floors.size(); ++i)
    raiseTo(values[i], floors[i]);
}

HappensBefore::HappensBefore(uint32_t blockSize, uint32_t blocks)
    : blockSize(blockSize), threads(size_t{blockSize} * blocks),
      warpTimes(threads.size() / kWarpSize), blockTimes(blocks),
      blockWaits(blocks), blockFencers(blocks), blockFences(blocks) {
  pending.fill({std::vector<Time>(threads.size()), warpTimes, blockTimes});
}

void HappensBefore::warpBarrier(uint32_t warp, uint32_t lanes) {
  // This spares each lane of a small block its own copy of the fences.
  if (blockSize == kWarpSize && lanes == kAllLanes)
    return blockBarrier(warp);
  ++now;
  auto clocks = std::span(threads).subspan(size_t{warp} * kWarpSize, kWarpSize);
  uint32_t acquired = 0;
  forEachLane(lanes,
              [&](uint32_t lane) { raiseTo(acquired, clocks[lane].acquired); });
  forEachLane(lanes, [&](uint32_t lane) { clocks[lane].acquired = acquired; });
  if (!fencers.empty()) {
    FenceCounts fences;
    forEachLane(lanes,
                [&](uint32_t lane) { raiseEach(fences, clocks[lane].fences); });
    forEachLane(lanes, [&](uint32_t lane) { clocks[lane].fences = fences; });
  }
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
       std::span(threads).subspan(size_t{block} * blockSize, blockSize)) {
    raiseTo(clock.acquired, blockWaits[block]);
    if (!clock.fences.empty())
      raiseEach(blockFences[block], std::exchange(clock.fences, {}));
  }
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

std::optional<uint32_t> HappensBefore::findFencer(ThreadId thread) const {
  for (uint32_t index : blockFencers[blockOf(thread)])
    if (fencers[index].thread == thread)
      return index;
  return std::nullopt;
}

void HappensBefore::releaseFence(ThreadId thread) {
  uint32_t index = findFencer(thread).value_or(fencers.size());
  if (index == fencers.size()) {
    fencers.push_back({.thread = thread});
    blockFencers[blockOf(thread)].push_back(index);
  }
  Fencer &fencer = fencers[index];
  fencer.pasts.push_back(pastOf(thread));
  fencer.released.resize(fencers.size());
  fencer.released[index] = fencer.pasts.size();
  raiseEach(fencer.released, threads[thread].fences);
  raiseEach(fencer.released, blockFences[blockOf(thread)]);
}

// A plain write need not detach anything from its word: a load that does not
// race with it follows the earlier updates, and so their fences too.
void HappensBefore::update(ThreadId thread, const void *word) {
  if (std::optional<uint32_t> index = findFencer(thread))
    raiseEach(wordFences[word], fencers[*index].released);
}

void HappensBefore::acquire(ThreadId thread, const void *word) {
  if (auto found = wordFences.find(word); found != wordFences.end())
    raiseEach(threads[thread].fences, found->second);
}

bool HappensBefore::precedesFences(const Access &access,
                                   const FenceCounts &counts) const {
  ThreadId other = access.thread;
  return std::ranges::any_of(blockFencers[blockOf(other)], [&](uint32_t index) {
    if (index >= counts.size() || counts[index] == 0)
      return false;
    const Fencer &fencer = fencers[index];
    const Past &past = fencer.pasts[counts[index] - 1];
    if (access.time < past.block)
      return true;
    if (other / kWarpSize != fencer.thread / kWarpSize)
      return false;
    return access.time < past.warp ||
           (other == fencer.thread && access.time < past.thread) ||
           (!past.lanes.empty() && access.time < past.lanes[other % kWarpSize]);
  });
}

} // namespace topk::emulator
