// The copy of a set that `compact` keeps in shared memory.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H

#include "topk/Dialect/Simt/Utils/EntryArray.h"

namespace topk::simt {

/// What a `compact` leaves. In a cluster, each block holds those that it found.
class Buffer {
public:
  Buffer(Emitter &e, ir::CompactOp op);

  /// Counts the entry, and keeps it if there is room.
  void add(Entry entry) const;
  /// Reads the count, after the sweep.
  void close();

  /// Unless it is `complete`, reopens the buffer for `addEntries`, emptying it
  /// first unless it is to `keep` what it has.
  void refill(Expr complete, Expr keep, Emitter::Body addEntries);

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
  void countCluster();

  Emitter *e;
  Array counter;
  Expr capacity;
  /// The entries of this block.
  Expr own;
  /// For each block, the entries up to its last, and in the high half the pairs
  /// that the leader must fetch for those.
  Array ends;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
