// Entries in an array.

#ifndef TOPK_DIALECT_SIMT_UTILS_ENTRYARRAY_H
#define TOPK_DIALECT_SIMT_UTILS_ENTRYARRAY_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// It is laid out as `simt.cached` describes, so that one 8-byte access moves
/// most kinds of entry.
class EntryArray {
public:
  EntryArray() = default;
  EntryArray(Emitter &e, int64_t capacity, mlir::Type scoreType,
             Memory memory = Memory::Shared);
  /// The entries that an existing array holds.
  EntryArray(Emitter &e, mlir::Value words, mlir::Type scoreType);

  int64_t capacity() const { return words.getType().getSize() / stride(); }
  mlir::Type getScoreType() const { return scoreType; }
  mlir::Value getValue() const { return words.getValue(); }

  /// The same entries in the given block, or in this one if that is null.
  EntryArray in(mlir::Value block) const;

  /// An entry of zeros.
  Entry blank() const;

  Entry operator[](Expr slot) const;
  void store(Expr slot, Entry entry) const;
  void storeExclusive(Expr slot, Entry entry) const;

  /// Within a step: calls `visit` on each of a share of the slots, which count
  /// from `first`. It loads a batch at once, as global memory needs.
  static constexpr int kBatch = 4;
  void visitShare(const Thread &thread, const Share &share, Expr first,
                  llvm::function_ref<void(Expr slot, Entry)> visit) const;
  /// A step in which one block copies `count` entries, from `first` on.
  void copyFrom(const EntryArray &source, Expr first, Expr count) const;

private:
  /// The words in an entry.
  int64_t stride() const;
  Exprs toWords(Entry entry) const;

  Emitter *e = nullptr;
  mlir::Type scoreType;
  Array words;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_ENTRYARRAY_H
