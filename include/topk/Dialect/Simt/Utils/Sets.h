// Reads the entries of a scheduled set: a root or a cache, under views.

#ifndef TOPK_DIALECT_SIMT_UTILS_SETS_H
#define TOPK_DIALECT_SIMT_UTILS_SETS_H

#include "topk/Dialect/Simt/Utils/Team.h"
#include "topk/Dialect/Topk/Utils/SetExpr.h"

namespace topk::simt {

using ir::Entry;
using ir::Viewed;

/// Calls `body` on what becomes of the entry in `set`, if it is there.
void ifKept(mlir::Value set, mlir::Value ancestor, Entry entry,
            llvm::function_ref<void(Entry)> body);

/// `values[i]`, as a tree of selects, since registers cannot be indexed. The
/// size is a power of two.
Expr pick(llvm::ArrayRef<Expr> values, Expr i);

/// The buffers that a sweep of `set` tries in turn, before it takes the root.
llvm::SmallVector<CachedOp> findCaches(mlir::Value set);

/// The indices of a root that can hold a set's entries.
class Span {
public:
  /// `set` must derive from a `simt.window`, a range or some segments.
  Span(Emitter &e, mlir::Value set);

  /// The entry of the set in a column of the span. The slices are taken as met.
  Viewed view(Expr score, Expr column) const;
  Viewed read(Expr column) const;
  /// Takes any column, and keeps nothing unless `wanted`.
  Viewed readIf(Expr wanted, Expr column) const;

  std::optional<int64_t> knownSize() const;
  /// How many entries of a range a thread takes at once.
  int64_t rangeDepth(const Team &team) const;

  /// The window's `held`, if the span is all of it.
  mlir::ValueRange getHeld() const;

  /// Emits a `simt.trace_read`, if reading the span reads a row.
  void countRead() const;

  mlir::Value set;
  mlir::Value root;
  /// The root, if it is a window.
  mutable WindowOp window;
  Expr begin;
  Expr end;

private:
  Expr readRoot(Expr column) const;
};

/// The columns [begin, end) of a row, cut where they are aligned to a vector.
/// A vector may be just one element; see `getVectorWidth`.
class Vectors {
public:
  Vectors(mlir::Value matrix, Expr row, Expr begin, Expr end);

  /// The elements in a vector.
  int width() const { return elements; }
  Expr count() const { return vectors; }
  Expr firstColumn(Expr vector) const { return bodyBegin + vector * elements; }

  /// A vector's bits, as words of 32 bits or of one element.
  Exprs load(Expr vector) const;
  /// Words that stand in for vectors that do not exist.
  Exprs blank(int vectors = 1) const;

  /// The vectors `first`, `first + share.itemStep` and so on, `depth` in all.
  /// Those past the share come from `otherwise`.
  Exprs loadBatch(Expr first, const Share &share, int depth,
                  const Exprs &otherwise) const;

  /// The elements before the first vector and after the last are the *edge*.
  /// Each of the first block's first threads takes one.
  Expr hasEdge(const Thread &thread) const;
  Expr edgeColumn(const Thread &thread) const;
  /// A vector whose element 0 is the thread's edge element, if it has one.
  Exprs loadEdge(const Thread &thread) const;

  /// A step that gives each thread's first batch, and then its edge.
  Exprs loadFirst(const Share &share, int depth) const;
  llvm::ArrayRef<Expr> batchOf(llvm::ArrayRef<Expr> first) const {
    return first.drop_back(words);
  }
  llvm::ArrayRef<Expr> edgeOf(llvm::ArrayRef<Expr> first) const {
    return first.take_back(words);
  }

  /// Element `i` of one or more loaded vectors.
  Expr element(llvm::ArrayRef<Expr> words, int i) const;
  Expr element(llvm::ArrayRef<Expr> words, Expr i) const;

private:
  Emitter &e;
  mlir::Value matrix;
  ir::MatrixType type;
  int elements;
  /// The words in a vector.
  int words;
  Expr row, begin, end, bodyBegin, vectors;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_SETS_H
