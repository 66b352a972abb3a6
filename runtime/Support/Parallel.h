// Spreads slow, independent jobs over a few threads.

#ifndef TOPK_RUNTIME_PARALLEL_H
#define TOPK_RUNTIME_PARALLEL_H

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace topk {

/// Calls `job` with each number below `count`, on this thread too. If a job
/// throws, no more begin, and the exception leaves once the others have ended.
inline void forEachInParallel(size_t count,
                              const std::function<void(size_t)> &job) {
  // The process is somebody else's, and may be one of eight on the machine.
  constexpr size_t kMostThreads = 8;
  std::atomic<size_t> next = 0;
  auto work = [&] {
    try {
      for (size_t at = next++; at < count; at = next++)
        job(at);
    } catch (...) {
      next = count;
      throw;
    }
  };
  size_t threads = std::min<size_t>(
      {count, std::thread::hardware_concurrency(), kMostThreads});
  // With both policies, a thread that cannot be started is no error.
  std::vector<std::future<void>> others;
  for (size_t thread = 1; thread < threads; ++thread)
    others.push_back(
        std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void> &other : others)
    other.get();
}

} // namespace topk

#endif // TOPK_RUNTIME_PARALLEL_H
