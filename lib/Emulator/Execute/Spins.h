// Puts to sleep the threads that spin on a word of global memory.

#ifndef TOPK_LIB_EMULATOR_EXECUTE_SPINS_H
#define TOPK_LIB_EMULATOR_EXECUTE_SPINS_H

#include "Grid.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"

namespace topk::emulator {

/// A thread is taken to spin when it loads a word again before any update.
class Spins {
public:
  using Threads = llvm::SmallVector<ThreadId>;

  /// Returns whether the thread must sleep before it loads the word.
  bool beforeLoad(ThreadId thread, const void *address);
  /// Returns the threads that slept on the word.
  Threads afterUpdate(const void *address);
  /// For when no thread is ready. A loop may give up after some tries, so this
  /// returns all sleepers, until they have tried so often that they seem stuck.
  Threads retry();

private:
  struct Word {
    /// The threads that have loaded its present value, or will on waking.
    llvm::SmallDenseSet<ThreadId> readers;
    Threads sleepers;
  };

  llvm::MapVector<const void *, Word> words;
  /// Since the last update of a word that a thread has loaded.
  int retries = 0;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_EXECUTE_SPINS_H
