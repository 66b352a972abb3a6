// Entries in shared memory.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H

#include "Consumer.h"

namespace topk::simt {

class EntryArray {
public:
  EntryArray() = default;
  EntryArray(Emitter &e, int64_t capacity, mlir::Type scoreType);

  EntryArray in(mlir::Value block) const;
  Entry operator[](Expr slot) const { return {scores[slot], indices[slot]}; }
  void store(Expr slot, Entry entry) const;
  void storeClaimed(Expr slot, Entry entry) const;

  /// For each of the first `size` entries, has one thread call `body` with the
  /// number of entries that rank below it. There are at most kMaxDirectEntries.
  void rankEach(Expr size, llvm::function_ref<Expr(Entry)> rankOf,
                llvm::function_ref<void(Entry, Expr position)> body) const;

  Array scores;
  Array indices;
};

/// What a `compact` leaves. In a cluster, each block holds those that it found.
class Buffer {
public:
  Buffer(Emitter &e, ir::CompactOp op);

  /// Counts the entry, and keeps it if there is room.
  void add(Entry entry) const;
  /// Reads the count, after the sweep.
  void close();

  /// Moves all of the entries, which must fit, to the cluster's first block.
  void gather();

  /// The set, as a `simt.cached` of `source`.
  mlir::Value asSet(mlir::Value source) const;

  EntryArray entries;
  /// The set's true size, which may be past the capacity.
  Expr total;
  /// Whether the buffers hold the whole set.
  Expr fits;
  bool distributed;

private:
  Emitter *e;
  Array counter;
  Expr capacity;
  /// The entries of this block.
  Expr own;
  /// For each block, the entries of those before it.
  Array starts;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
