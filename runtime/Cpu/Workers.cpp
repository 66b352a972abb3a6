#include "Workers.h"

#include "topk/Support/Error.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <latch>

using namespace topk;

struct Workers::Pool {
  explicit Pool(int count) : threads(count) {}

  boost::asio::thread_pool threads;
  unsigned generation = forkGeneration();
  std::atomic<bool> isReserved = false;
};

Workers::Workers(int count) : count(count) {}

Workers::~Workers() { abandonIfInherited(); }

/// A child has none of its parent's threads, and would wait for ever to join
/// them.
void Workers::abandonIfInherited() {
  if (pool && pool->generation != forkGeneration())
    std::ignore = pool.release();
}

Workers::Pool &Workers::getPool() {
  std::scoped_lock lock(mutex);
  abandonIfInherited();
  try {
    if (!pool)
      pool = std::make_unique<Pool>(count);
  } catch (const boost::system::system_error &error) {
    throw Error(ErrorKind::OutOfMemory,
                "cannot start " + std::to_string(count) + " threads (" +
                    error.code().message() +
                    "); set TOPK_CPU_THREADS to fewer");
  }
  return *pool;
}

void Workers::share(int threads, int jobs,
                    const std::function<void(int, int)> &job) {
  // A helper that starts after the call has returned finds no job left, and so
  // touches only this.
  struct Progress {
    explicit Progress(int jobs) : unfinished(jobs) {}
    std::atomic<int> next = 0;
    std::latch unfinished;
  };
  auto progress = std::make_shared<Progress>(jobs);
  auto work = [progress, jobs, job = &job](int thread) {
    for (int next = 0; (next = progress->next++) < jobs;) {
      (*job)(thread, next);
      progress->unfinished.count_down();
    }
  };
  if (threads > 1) {
    Pool &helpers = getPool();
    // Once a helper may be at work, an exception could not safely leave.
    [&]() noexcept {
      for (int thread = 1; thread < threads; ++thread)
        boost::asio::post(helpers.threads, std::bind_front(work, thread));
    }();
  }
  work(0);
  progress->unfinished.wait();
}

bool Workers::runTogether(int threads, const std::function<void(int)> &job) {
  Pool &helpers = getPool();
  if (helpers.isReserved.exchange(true))
    return false;
  // A job that waits keeps its thread, so the next job goes to another.
  share(threads, threads, [&](int, int number) { job(number); });
  helpers.isReserved = false;
  return true;
}
