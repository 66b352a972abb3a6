// Histograms, their running totals, and searches of those.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H

#include "Consumer.h"

namespace topk::simt {

/// Empty bins, with more after them to fill the last group of a scan, and
/// spare ones that no scan reads.
Array allocateBins(Emitter &e, int64_t size, mlir::Type type);

/// After its sweep, every block holds the totals of the whole row.
class Histogram {
public:
  Histogram(Emitter &e, ir::HistogramOp op);

  void add(Entry entry);
  void close();

  Array bins;

private:
  Emitter *e;
  ir::HistogramOp op;
};

/// A scan in two levels. Each thread takes a run of bins, and a warp's runs
/// make a group.
class Sums {
public:
  /// `bins` comes from `allocateBins`.
  Sums(Emitter &e, const Array &bins, int64_t size);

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
  Array bases;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H
