// The copy of a set that `compact` keeps in shared memory.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// The operands of a `simt.cached`. In a team of several blocks, each holds the
/// entries that it found.
class Buffer {
public:
  /// Allocates an empty buffer.
  Buffer(Emitter &e, ir::CompactOp op);
  /// The buffer of a set that is a `simt.cached`.
  Buffer(Emitter &e, mlir::Value set);

  /// Counts the entry, and keeps it if there is room.
  void add(Entry entry) const;
  /// Reads the count, after the sweep.
  void close();
  void trace() const;

  /// Unless it is `complete`, reopens the buffer for the entries of `extra`,
  /// emptying it first unless it is to `keep` what it has.
  void refill(Expr complete, Expr keep, mlir::Value extra);

  /// Whether the entries are spread over several blocks.
  bool isDistributed() const { return ends.getValue() != nullptr; }
  /// Moves all of the entries, which must fit, to the team's first block.
  void gather();

  /// One block must hold the set, and it must have at most kMaxDirectEntries.
  void rankEach(OfEntry rankOf, AtPlace action) const;

  /// The set, as a `simt.cached` of `source`.
  mlir::Value asSet(mlir::Value source) const;

  /// The set's true size, which may be past the capacity.
  Expr total;
  /// Whether the buffers hold the whole set.
  Expr fits;

private:
  void countBlocks();

  Emitter *e;
  EntryArray entries;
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
