// A signal mask would hold a signal back from one thread only, and the driver
// and the progress report have threads of their own. So the handler and the
// guards share a lock instead.

#include "Interrupts.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <unistd.h>

using topk::command::InterruptGuard;

/// The lock on `temporaries`. The thread that ends the process never frees it.
static std::atomic<bool> locked;
static std::array<const char *, 2> temporaries;
static std::atomic<int> pendingSignal;

/// If a guard holds the lock, this returns, and the guard calls it again.
static void interrupt(int signal) {
  pendingSignal = signal;
  if (locked.exchange(true))
    return;
  for (const char *path : temporaries)
    if (path)
      unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

InterruptGuard::InterruptGuard() {
  for (int signal : {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM})
    if (std::signal(signal, interrupt) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  // The lock is taken only if another thread is ending the process.
  while (locked.exchange(true))
    pause();
}

InterruptGuard::~InterruptGuard() {
  locked = false;
  if (int signal = pendingSignal)
    interrupt(signal);
}

void InterruptGuard::removeOnInterrupt(const char *path) {
  *std::ranges::find(temporaries, nullptr) = path;
}

void InterruptGuard::keepOnInterrupt(const char *path) {
  std::ranges::replace(temporaries, path, nullptr);
}
