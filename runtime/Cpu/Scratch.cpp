#include "Scratch.h"

using namespace topk;

ScratchStore::Loan::Loan(ScratchStore &store, int count, size_t bytes)
    : store(store), pieces(count) {
  std::scoped_lock lock(store.mutex);
  for (Piece &piece : pieces) {
    if (!store.spare.empty()) {
      piece = std::move(store.spare.back());
      store.spare.pop_back();
    }
    if (piece.bytes < bytes)
      piece = {std::make_unique_for_overwrite<std::byte[]>(bytes), bytes};
  }
  // The destructor must not allocate.
  store.spare.reserve(store.spare.size() + count);
}

ScratchStore::Loan::~Loan() {
  std::scoped_lock lock(store.mutex);
  // In this order, the next launch's first thread gets this one's piece.
  for (; !pieces.empty(); pieces.pop_back())
    if (pieces.back().bytes <= store.mostBytesKept &&
        store.spare.size() < store.spare.capacity())
      store.spare.push_back(std::move(pieces.back()));
}
