// The second stage of a selection: one histogram of the candidates, which
// decides all but those in the bin where the n-th best falls.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_BOUNDARY_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_BOUNDARY_H

#include "Candidates.h"
#include "Depths.h"

namespace topk::ir {

class Boundary {
public:
  /// Emits the histogram, and finds the bin of the `n`-th best candidate.
  Boundary(const Selection &selection, const Candidates &candidates, Expr n);

  /// The candidates in better bins, all of which win.
  SetExpr getWinners() const;
  /// The candidates in that bin that may win, compacted, and how many of them
  /// do.
  SetExpr getUndecided() const;
  Expr getNeeded() const { return needed; }
  /// Both of those sets together.
  SetExpr getShortlist() const;

private:
  Expr binOf(Entry entry) const;

  const Selection &selection;
  SetExpr candidates;
  bool isWholeRow;
  Expr isFirstPass;
  int bins;
  Depths depths;
  Expr bin, needed;
};

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_BOUNDARY_H
