// Which accesses a wave's barriers and fences have ordered before which
// threads.

#ifndef TOPK_LIB_EMULATOR_CHECK_HAPPENSBEFORE_H
#define TOPK_LIB_EMULATOR_CHECK_HAPPENSBEFORE_H

#include "Grid.h"

#include "llvm/ADT/DenseMap.h"

#include <algorithm>
#include <array>
#include <vector>

namespace topk::emulator {

/// Counts the wave's synchronisations, in the order in which they ran.
using Time = uint64_t;

struct Access {
  /// Null if there was no access.
  const Site *site = nullptr;
  Time time : 47 = 0;
  Time thread : 16 = 0;
  /// Whether it goes to the shared memory of its thread's own block.
  Time ownShared : 1 = 0;
};

/// This answers as vector clocks would, but a barrier gives all of its threads
/// the same knowledge, so one time stands for a whole warp or block. Each such
/// time covers the accesses that are stamped earlier.
class HappensBefore {
public:
  HappensBefore(uint32_t blockSize, uint32_t blocks);

  void warpBarrier(uint32_t warp, uint32_t lanes);
  void blockBarrier(uint32_t block);
  /// Lets the thread's later arrivals, even relaxed ones, release the accesses
  /// to its block's shared memory that happen before this.
  void sharedFence(ThreadId thread);
  /// The three steps of the cluster's barrier.
  void arrive(ThreadId thread, bool releases);
  void completePhase();
  void wait(ThreadId thread);
  /// The three steps of synchronising through a word of global memory. What
  /// happens before a thread's fence, its later atomic updates attach to their
  /// words, and an acquiring load of such a word takes it from there.
  void releaseFence(ThreadId thread);
  void update(ThreadId thread, const void *word);
  void acquire(ThreadId thread, const void *word);

  Access stamp(ThreadId thread, const Site &site, bool ownShared) const {
    return {&site, now, thread, ownShared};
  }

  /// Whether `access` happens before what `thread` does next.
  bool precedes(const Access &access, ThreadId thread) const {
    return precedesThread(access, thread) || precedesBlock(access, thread);
  }
  /// Whether program order, a warp's barrier or an acquiring load makes it so.
  bool precedesThread(const Access &access, ThreadId thread) const;
  /// Whether a wider barrier makes it so. Then the same holds for each thread
  /// of that block whose `acquired` is at least this thread's.
  bool precedesBlock(const Access &access, ThreadId thread) const;

  uint32_t blockOf(ThreadId thread) const { return thread / blockSize; }
  /// The number of the thread's arrivals at the cluster's barrier.
  uint32_t arrivals(ThreadId thread) const { return threads[thread].arrivals; }
  /// The phases of the cluster's barrier whose ends happen before the thread.
  uint32_t acquired(ThreadId thread) const { return threads[thread].acquired; }
  /// The most phases that any thread of the block has waited for.
  uint32_t awaited(uint32_t block) const { return blockWaits[block]; }
  Time lastBarrier(uint32_t block) const { return blockTimes[block]; }

private:
  /// What happens before some point in a thread: the times that cover its own
  /// accesses, its warp's, its block's, and those of single lanes.
  struct Past {
    Time thread = 0, warp = 0, block = 0;
    std::vector<Time> lanes;
  };

  /// A thread that has passed a release fence is a *fencer*. This counts, for
  /// each fencer, its fences that happen before some point. Missing counts are
  /// 0.
  using FenceCounts = std::vector<uint32_t>;

  struct Fencer {
    ThreadId thread;
    /// As of each of its fences.
    std::vector<Past> pasts;
    /// As of its last fence, which is included.
    FenceCounts released;
  };

  struct ThreadClock {
    uint32_t arrivals = 0;
    uint32_t acquired = 0;
    /// What barriers over part of the warp have told it of each lane. It is
    /// empty until the first of them.
    std::vector<Time> lanes;
    /// As of its last shared fence.
    Past fenced;
    /// What it has acquired since its block's last barrier.
    FenceCounts fences;
  };

  /// What arrivals have released, of each thread, warp and block.
  struct Release {
    std::vector<Time> threads, warps, blocks;
  };
  /// Indexed by `Access::ownShared`.
  using Releases = std::array<Release, 2>;

  Past pastOf(ThreadId thread);
  void release(ThreadId thread, const Past &past, Release &into) const;
  std::optional<uint32_t> findFencer(ThreadId thread) const;
  bool precedesFences(const Access &access, const FenceCounts &counts) const;

  uint32_t blockSize;
  Time now = 0;
  std::vector<ThreadClock> threads;
  /// The last barrier over each whole warp, and over each block.
  std::vector<Time> warpTimes, blockTimes;
  std::vector<uint32_t> blockWaits;

  Releases pending;
  /// By the parity of the phase. Two are enough: a phase cannot end until
  /// every live thread has waited for the one before.
  std::array<Releases, 2> published;
  uint32_t phases = 0;

  std::vector<Fencer> fencers;
  /// For each block, the indices of its fencers, and what it had acquired by
  /// its last barrier.
  std::vector<std::vector<uint32_t>> blockFencers;
  std::vector<FenceCounts> blockFences;
  llvm::DenseMap<const void *, FenceCounts> wordFences;
};

inline bool HappensBefore::precedesThread(const Access &access,
                                          ThreadId thread) const {
  if (!fencers.empty() && precedesFences(access, threads[thread].fences))
    return true;
  ThreadId other = access.thread;
  if (other / kWarpSize != thread / kWarpSize)
    return false;
  const std::vector<Time> &lanes = threads[thread].lanes;
  return other == thread || access.time < warpTimes[thread / kWarpSize] ||
         (!lanes.empty() && access.time < lanes[other % kWarpSize]);
}

inline bool HappensBefore::precedesBlock(const Access &access,
                                         ThreadId thread) const {
  ThreadId other = access.thread;
  uint32_t block = blockOf(other);
  if (block == blockOf(thread) && access.time < blockTimes[block])
    return true;
  if (!fencers.empty() && precedesFences(access, blockFences[blockOf(thread)]))
    return true;
  if (acquired(thread) == 0)
    return false;
  const Release &release = published[acquired(thread) % 2][access.ownShared];
  return access.time <
         std::max({release.threads[other], release.warps[other / kWarpSize],
                   release.blocks[block]});
}

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_CHECK_HAPPENSBEFORE_H
