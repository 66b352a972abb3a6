#include "Fork.h"

#include <pthread.h>

using namespace topk;

/// Guards are its readers, and a fork is its writer. Writers come first, or
/// busy threads could hold a fork off for ever.
static pthread_rwlock_t gate =
    PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
/// The guards that this thread has. Only the outermost takes the lock.
static thread_local int depth = 0;
static unsigned generation = 1;

[[gnu::constructor]] static void watchForks() {
  pthread_atfork([] { pthread_rwlock_wrlock(&gate); },
                 [] { pthread_rwlock_unlock(&gate); },
                 [] {
                   // Unlocking would hand it to waiters that do not exist here.
                   gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
                   ++generation;
                 });
}

void ForkGuard::enter() {
  if (depth++ == 0)
    pthread_rwlock_rdlock(&gate);
}

void ForkGuard::leave() {
  if (--depth == 0)
    pthread_rwlock_unlock(&gate);
}

unsigned topk::forkGeneration() { return generation; }
