// Which accesses a cluster's barriers have ordered before which threads.

#ifndef TOPK_LIB_EMULATOR_CHECK_HAPPENSBEFORE_H
#define TOPK_LIB_EMULATOR_CHECK_HAPPENSBEFORE_H

#include "Grid.h"

#include <algorithm>
#include <array>
#include <vector>

namespace topk::emulator {

/// Counts the cluster's synchronisations, in the order in which they ran.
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
  HappensBefore(uint32_t blockSize, uint32_t clusterSize);

  void warpBarrier(uint32_t warp, uint32_t lanes);
  void blockBarrier(uint32_t block);
  /// Lets the thread's later arrivals, even relaxed ones, release the accesses
  /// to its block's shared memory that happen before this.
  void sharedFence(ThreadId thread);
  /// The three steps of the cluster's barrier.
  void arrive(ThreadId thread, bool releases);
  void completePhase();
  void wait(ThreadId thread);

  Access stamp(ThreadId thread, const Site &site, bool ownShared) const {
    return {&site, now, thread, ownShared};
  }

  /// Whether `access` happens before what `thread` does next.
  bool precedes(const Access &access, ThreadId thread) const {
    return precedesInWarp(access, thread) || precedesBlock(access, thread);
  }
  /// Whether program order or a warp's barrier makes it so.
  bool precedesInWarp(const Access &access, ThreadId thread) const;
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

  struct ThreadClock {
    uint32_t arrivals = 0;
    uint32_t acquired = 0;
    /// What barriers over part of the warp have told it of each lane. It is
    /// empty until the first of them.
    std::vector<Time> lanes;
    /// As of its last shared fence.
    Past fenced;
  };

  /// What arrivals have released, of each thread, warp and block.
  struct Release {
    std::vector<Time> threads, warps, blocks;
  };
  /// Indexed by `Access::ownShared`.
  using Releases = std::array<Release, 2>;

  Past pastOf(ThreadId thread);
  void release(ThreadId thread, const Past &past, Release &into) const;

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
};

inline bool HappensBefore::precedesInWarp(const Access &access,
                                          ThreadId thread) const {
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
  if (acquired(thread) == 0)
    return false;
  const Release &release = published[acquired(thread) % 2][access.ownShared];
  return access.time <
         std::max({release.threads[other], release.warps[other / kWarpSize],
                   release.blocks[block]});
}

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_CHECK_HAPPENSBEFORE_H
