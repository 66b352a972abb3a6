// The copy of a set that `compact` keeps in shared memory.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// The operands of a `simt.cached`. In a team of several blocks, each holds the
/// entries that it found. The blocks of a cluster may then *mirror* the set:
/// each fetches all the others' entries, and can sweep it with no exchange.
class Buffer {
public:
  /// Allocates an empty buffer. `inEachBlock` tells whether each block will
  /// find all of the entries.
  Buffer(Emitter &e, ir::CompactOp op, Expr inEachBlock);
  /// The buffer of a set that is a `simt.cached`.
  Buffer(Emitter &e, mlir::Value set);

  /// Counts the entry, and keeps it if there is room.
  void add(Entry entry) const;
  /// After the sweep, these two tell the other blocks of this one's entries,
  /// and then count them all. Several buffers can share the barrier between the
  /// two.
  void publish();
  void close();
  void trace() const;

  /// Unless it is `complete`, reopens the buffer for the entries of `extra`,
  /// emptying it first unless it is to `keep` what it has.
  void refill(Expr complete, Expr keep, mlir::Value extra);

  /// Whether the entries are spread over several blocks.
  bool isDistributed() const { return shares.getValue() != nullptr; }
  /// Whether the first block can hold the whole set.
  Expr fitsOneBlock() const;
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
  bool isInGrid() const {
    return isDistributed() && !shares.getType().isShared();
  }
  EntryArray getList() const {
    return {*e, shares.getValue(), entries.getScoreType()};
  }
  void countCluster();
  void fetchEntries(Expr isWanted) const;

  Emitter *e;
  EntryArray entries;
  Array counter;
  Expr capacity;
  /// The entries of this block.
  Expr own;
  /// In a cluster, it is what `simt.count_cluster` fills. In a grid, it is a
  /// list in the workspace to which the blocks copy their entries. It is null
  /// if one block has them all.
  Array shares;
  /// In a grid, the entries of all blocks, and the blocks that overflowed.
  Array tally;
  /// These two matter only until it is closed.
  bool mirrors = false;
  Expr inEachBlock;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_BUFFER_H
