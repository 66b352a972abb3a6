// Runs slow work, such as compiling, so that the caller can watch and cancel
// it.

#ifndef TOPK_RUNTIME_JOBS_H
#define TOPK_RUNTIME_JOBS_H

#include <cstddef>
#include <functional>
#include <vector>

namespace topk {

/// The `progress` and `progress_user` of topk_runtime_config.
struct ProgressCallback {
  int (*function)(void *user, size_t done, size_t total) = nullptr;
  void *user = nullptr;
};

using Job = std::function<void()>;

/// Runs the jobs in parallel, while this thread calls `progress`.
///
/// If that cancels them, this throws ErrorKind::Cancelled at once. A job that
/// cannot be interrupted, as in the CUDA driver, then goes on alone. So a job
/// must own what it uses, or else the owner must call awaitCancelledJobs first.
void runJobs(std::vector<Job> jobs, const ProgressCallback &progress);

/// The same for one job that uses the caller's memory, and so has ended by the
/// time that this returns or throws.
void runBorrowingJob(Job job, const ProgressCallback &progress);

/// Throws ErrorKind::Cancelled if this thread runs a job that was cancelled.
/// Code that waits must call it every few milliseconds.
void throwIfCancelled();

/// Returns once every job that has been cancelled has ended.
void awaitCancelledJobs();

} // namespace topk

#endif // TOPK_RUNTIME_JOBS_H
