// Histograms, their running totals, and searches of those.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H

#include "Consumer.h"

namespace topk::simt {

/// Zeros that many threads add to. A total of 64 bits is kept as two halves,
/// since shared memory has no atomic addition that wide.
class Totals {
public:
  Totals() = default;
  Totals(Emitter &e, int64_t size, mlir::Type type);

  void add(Operand index, Expr value) const;
  Expr operator[](Operand index) const;
  int64_t size() const { return halves[0].getType().getSize(); }

  /// The low half first, or the only one.
  llvm::SmallVector<Array, 2> halves;
};

/// Empty bins, with more after them to fill the last group of a scan, and
/// spare ones that no scan reads.
Totals allocateBins(Emitter &e, int64_t size, mlir::Type type);

/// A step that calls `add` with the elements that each block's `arrays` have at
/// each index below `size`, rounded up to whole vectors. It must store them.
void forEachInCluster(Emitter &e, llvm::ArrayRef<Array> arrays, int64_t size,
                      llvm::function_ref<void(Expr, const Exprs &)> add);

/// After its sweep, every block holds the totals of the whole row.
class Histogram {
public:
  Histogram(Emitter &e, ir::HistogramOp op);

  void add(Entry entry);
  void close();

  Totals bins;

private:
  Emitter *e;
  ir::HistogramOp op;
};

/// A scan in two levels. Each thread takes a run of bins, and a warp's runs
/// make a group.
class Sums {
public:
  /// `bins` comes from `allocateBins`.
  Sums(Emitter &e, const Totals &bins, int64_t size);

  /// The total of the bins up to `bin`, and with it.
  Expr upTo(Expr bin) const;
  /// The same without it.
  Expr before(Expr bin) const;

  /// Returns the results of `topk.search`.
  Exprs search(Expr target) const;

private:
  Emitter &e;
  int64_t size, run, groups;
  /// Running totals that restart with each group.
  Array withinGroups;
  /// For each of 32 groups, the total of those before it.
  Totals bases;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H
