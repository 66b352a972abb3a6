// The memory in which a CPU's threads keep their arrays.

#ifndef TOPK_RUNTIME_SCRATCH_H
#define TOPK_RUNTIME_SCRATCH_H

#include "Fork.h"

#include <memory>
#include <vector>

namespace topk {

/// Keeps the memory of finished launches, since touching a new page takes
/// longer than filling it. Any number of threads may share it.
class ScratchStore {
  struct Piece {
    std::unique_ptr<std::byte[]> data;
    size_t bytes = 0;
  };

public:
  explicit ScratchStore(size_t mostBytesKept) : mostBytesKept(mostBytesKept) {}

  /// Some pieces of memory, which hold anything, for as long as it lives.
  class Loan {
  public:
    Loan(ScratchStore &store, int count, size_t bytes);
    Loan(const Loan &) = delete;
    Loan &operator=(const Loan &) = delete;
    ~Loan();

    std::byte *operator[](int piece) const { return pieces[piece].data.get(); }

  private:
    ScratchStore &store;
    std::vector<Piece> pieces;
  };

private:
  /// In one piece.
  size_t mostBytesKept;
  Mutex mutex;
  std::vector<Piece> spare;
};

} // namespace topk

#endif // TOPK_RUNTIME_SCRATCH_H
