#include "Check/ShadowMemory.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <bitset>

namespace topk::emulator {

void AccessSet::add(const Access &access, const HappensBefore &order) {
  ThreadId thread = access.thread;
  orderedBlocks.clear();
  if (!accesses.empty()) {
    if (newest.thread == thread)
      accesses.pop_back();
    // Only the first access after a barrier pays for this scan.
    else if (newest.time < order.lastBarrier(order.blockOf(thread)))
      llvm::erase_if(accesses, [&](const Access &old) {
        return order.precedes(old, thread);
      });
  }
  newest = access;
  accesses.push_back(access);
  if (accesses.size() >= limit)
    keepLatestOfEachThread();
}

void AccessSet::keepLatestOfEachThread() {
  std::bitset<kMaxWaveThreads> seen;
  auto *kept = accesses.end();
  for (const Access &access : llvm::reverse(accesses)) {
    if (!seen[access.thread])
      *--kept = access;
    seen[access.thread] = true;
  }
  accesses.erase(accesses.begin(), kept);
  limit = std::max<uint32_t>(kMinLimit, 2 * accesses.size());
}

const Access *AccessSet::findUnordered(ThreadId thread,
                                       const HappensBefore &order) {
  uint32_t block = order.blockOf(thread);
  uint32_t phases = order.acquired(thread);
  if (block < orderedBlocks.size() && orderedBlocks.test(block) &&
      phases >= orderedPhases)
    return nullptr;

  bool holdsForBlock = true;
  for (const Access &access : accesses) {
    if (order.precedesBlock(access, thread))
      continue;
    if (!order.precedesThread(access, thread))
      return &access;
    holdsForBlock = false;
  }
  if (holdsForBlock) {
    if (block >= orderedBlocks.size())
      orderedBlocks.resize(block + 1);
    orderedBlocks.set(block);
    orderedPhases = std::max(orderedPhases, phases);
  }
  return nullptr;
}

void AccessSet::clear() {
  accesses.clear();
  limit = kMinLimit;
  orderedBlocks.clear();
  orderedPhases = 0;
}

void ShadowMemory::clear() {
  pageTable.clear();
  pages.used = sets.used = 0;
}

ShadowMemory::Page *ShadowMemory::createPage(uint64_t index) {
  return pageTable[index] = &pages.take();
}

} // namespace topk::emulator
