// The threads that help a launch's own thread.

#ifndef TOPK_RUNTIME_WORKERS_H
#define TOPK_RUNTIME_WORKERS_H

#include "Fork.h"

#include <functional>
#include <memory>

namespace topk {

/// Any number of threads may share it. Its threads start at their first use,
/// and again in the child of a fork.
class Workers {
public:
  explicit Workers(int count);
  ~Workers();

  /// Calls `job` on each number below `jobs`, using up to `threads` threads
  /// with the caller's. It gets a thread's number too, which is 0 for the
  /// caller. No thread waits for one that has yet to start.
  void share(int threads, int jobs,
             const std::function<void(int thread, int job)> &job);

  /// Calls `job` on each number below `threads`, and the calls may wait for
  /// each other. Only one caller at a time can be sure of so many threads, so
  /// for another this does nothing, and returns false.
  bool runTogether(int threads, const std::function<void(int job)> &job);

private:
  struct Pool;
  Pool &getPool();
  void abandonIfInherited();

  int count;
  Mutex mutex;
  std::unique_ptr<Pool> pool;
};

} // namespace topk

#endif // TOPK_RUNTIME_WORKERS_H
