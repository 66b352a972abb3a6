#include "Jobs.h"

#include "Fork.h"
#include "Parallel.h"
#include "topk/Support/Error.h"

#include <cstdlib>
#include <system_error>

using namespace topk;
using namespace std::chrono_literals;

/// Half of what topk.h promises, since a busy machine wakes a thread late.
constexpr auto kReportInterval = 50ms;

namespace {
/// The jobs of one call.
struct Batch {
  std::vector<Job> jobs;
  std::atomic<size_t> done = 0;
  std::atomic<bool> isCancelled = false;
};

/// The thread that runs a batch. Destroying the last copy joins that thread.
struct Runner {
  bool endsWithin(std::chrono::milliseconds time) const {
    return end.wait_for(time) == std::future_status::ready;
  }
  /// If so, the thread stayed in the parent, and must not be waited for.
  bool isFromBeforeFork() const { return generation != forkGeneration(); }

  std::shared_future<void> end;
  unsigned generation = forkGeneration();
};
} // namespace

static thread_local const Batch *currentBatch = nullptr;

static Mutex cancelledMutex;
/// Never destroyed, since that would join the threads from before a fork.
static std::vector<Runner> *cancelledRunners = nullptr;

static Error cancellation() {
  return {ErrorKind::Cancelled, "the progress callback cancelled the call"};
}

void topk::throwIfCancelled() {
  if (currentBatch && currentBatch->isCancelled)
    throw cancellation();
}

/// Call it with `cancelledMutex` held.
static void joinEndedRunners() {
  std::erase_if(*cancelledRunners, [](const Runner &runner) {
    return !runner.isFromBeforeFork() && runner.endsWithin(0ms);
  });
}

void topk::awaitCancelledJobs() {
  std::unique_lock lock(cancelledMutex);
  while (cancelledRunners) {
    joinEndedRunners();
    auto running =
        std::ranges::find_if_not(*cancelledRunners, &Runner::isFromBeforeFork);
    if (running == cancelledRunners->end())
      return;
    // The list may change once the lock is released.
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
    Runner runner = *running;
    lock.unlock();
    runner.end.wait();
    lock.lock();
  }
}

static Runner start(const std::shared_ptr<Batch> &batch) {
  auto runJob = [batch](size_t at) {
    currentBatch = batch.get();
    throwIfCancelled();
    batch->jobs[at]();
    ++batch->done;
  };
  try {
    return {std::async(std::launch::async, forEachInParallel,
                       batch->jobs.size(), runJob)};
  } catch (const std::system_error &error) {
    throw Error(ErrorKind::OutOfMemory,
                "cannot start a thread: " + error.code().message());
  }
}

static void cancel(Batch &batch, const Runner &runner) {
  batch.isCancelled = true;
  std::scoped_lock lock(cancelledMutex);
  if (!cancelledRunners)
    cancelledRunners = new std::vector<Runner>;
  joinEndedRunners();
  cancelledRunners->push_back(runner);
  // At exit, the driver and the emulator destroy what a job may be using.
  // Handlers run last to first, so registering now puts this one before theirs.
  std::atexit(awaitCancelledJobs);
}

void topk::runJobs(std::vector<Job> jobs, const ProgressCallback &progress) {
  size_t total = jobs.size();
  if (total == 0)
    return;
  if (!progress.function)
    return forEachInParallel(total, [&](size_t at) { jobs[at](); });

  auto batch = std::make_shared<Batch>();
  batch->jobs = std::move(jobs);
  Runner runner = start(batch);
  bool hasReported = false;
  while (!runner.endsWithin(kReportInterval)) {
    hasReported = true;
    // Only the last report may say that all is done.
    size_t done = std::min(batch->done.load(), total - 1);
    if (progress.function(progress.user, done, total) != 0 ||
        runner.isFromBeforeFork()) {
      cancel(*batch, runner);
      throw cancellation();
    }
  }
  if (hasReported && progress.function(progress.user, total, total) != 0)
    throw cancellation();
  runner.end.get();
}

void topk::runBorrowingJob(Job job, const ProgressCallback &progress) {
  try {
    runJobs({std::move(job)}, progress);
  } catch (...) {
    awaitCancelledJobs();
    throw;
  }
}
