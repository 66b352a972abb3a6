// The second stage of a selection: one histogram of the candidates, which
// decides all but those in the bin where the n-th best falls.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_BOUNDARY_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_BOUNDARY_H

#include "Candidates.h"
#include "Depths.h"

namespace topk::ir {

class Boundary {
public:
  /// Emits the histogram, and finds the bin of the first of `places`. If a
  /// second place falls in a later bin, the two bins count as one.
  Boundary(const Selection &selection, const Candidates &candidates,
           Places places);

  /// The candidates in better bins, all of which win.
  SetExpr getWinners() const;
  /// The candidates in that bin, compacted, and how many of them win.
  SetExpr getUndecided() const;
  Expr getNeeded() const { return needed; }
  /// Both of those sets together.
  SetExpr getShortlist() const;

  /// Whether the candidates are a whole row, and the bin has more of them than
  /// a buffer holds. `findBound` is then quicker than ranking them.
  Expr isCrowded() const { return crowded; }
  /// A rank that the n best candidates lie below, and no others.
  Expr findBound() const;

private:
  Expr binOf(Entry entry) const;
  SetExpr getInBin() const;

  const Order &order;
  SetExpr candidates;
  bool isWholeRow;
  int bins;
  Depths depths;
  Expr bin, needed, crowded;
  /// Only for two places.
  std::optional<Expr> lastBin;
};

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_BOUNDARY_H
