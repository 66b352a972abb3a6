// Histograms, their running totals, and searches of those.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H

#include "Consumer.h"

namespace topk::simt {

/// After its sweep, every block holds the totals of the whole row.
class Histogram {
public:
  Histogram(Emitter &e, ir::HistogramOp op);

  void add(Entry entry);
  void close();

  /// Padded with empty bins to a whole number of warps.
  Array bins;

private:
  Emitter *e;
  ir::HistogramOp op;
};

/// A scan in two levels, each of which one warp can search with one ballot.
class Sums {
public:
  Sums(Emitter &e, const Array &bins, int64_t size);

  /// An array of the running totals, each with its own bin included.
  Array flatten() const;

  /// Returns the results of `topk.search`.
  Exprs search(Expr target) const;

private:
  /// The total of the groups before group `lane`, and with it.
  std::pair<Expr, Expr> scanGroups(const Thread &thread) const;

  Emitter &e;
  int64_t size;
  /// Running totals that restart with each group of 32 bins.
  Array withinGroups;
  Array groupTotals;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_HISTOGRAM_H
