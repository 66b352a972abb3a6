// Keeps topk usable in the child of a fork.
//
// Only the thread that forks lives on in the child. A lock that another thread
// held, or a static variable that it was initialising, would stay locked there
// for ever. So `fork` first waits for all such code to be left.

#ifndef TOPK_RUNTIME_FORK_H
#define TOPK_RUNTIME_FORK_H

#include <mutex>

namespace topk {

/// A fork waits while any thread has one of these. They may nest. Under one, do
/// not wait for a child process, the CUDA driver or the user's callback, since
/// those may take long, or be waiting for the thread that forks.
class ForkGuard {
public:
  ForkGuard() { enter(); }
  ForkGuard(const ForkGuard &) = delete;
  ForkGuard &operator=(const ForkGuard &) = delete;
  ~ForkGuard() { leave(); }

private:
  friend class Mutex;
  static void enter();
  static void leave();
};

/// A mutex that is also a ForkGuard while it is held. The runtime has no other.
class Mutex {
public:
  void lock() {
    ForkGuard::enter();
    mutex.lock();
  }
  void unlock() {
    mutex.unlock();
    ForkGuard::leave();
  }

private:
  std::mutex mutex;
};

/// Is 1 in the process that loaded topk, and one more in the child of each
/// fork. Work that began in another generation has no thread to finish it.
unsigned forkGeneration();

} // namespace topk

#endif // TOPK_RUNTIME_FORK_H
