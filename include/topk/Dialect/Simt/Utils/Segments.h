// Computes the scores of a `topk.segments`.

#ifndef TOPK_DIALECT_SIMT_UTILS_SEGMENTS_H
#define TOPK_DIALECT_SIMT_UTILS_SEGMENTS_H

#include "topk/Dialect/Simt/Utils/Runs.h"

namespace topk::simt {

/// A segment is dealt among some lanes. Each folds its share, and the shares
/// are folded pairwise. That order depends on the size alone, so every
/// schedule and both ways of computing a score give the same bits.
class Segments {
public:
  Segments(Emitter &e, ir::SegmentsOp op);

  Expr size() const { return indices; }
  Expr count() const { return (end - begin + (indices - 1)) / indices; }
  /// The neighbouring lanes that share a segment: a power of two.
  Expr lanes() const { return laneCount; }
  /// That number if it is a constant, or else the most that it can be.
  int64_t mostLanes() const { return laneBound; }

  /// The whole warp calls this, with one segment for each group of lanes. The
  /// first lane of a group gets the score.
  Expr foldTogether(const Thread &thread, Expr segment) const;
  Expr foldAlone(Expr segment) const;

  /// The source's runs, if a power of two of them make each segment.
  std::optional<Runs> findRuns() const;
  /// As `foldTogether`, for the segment that holds the thread's run.
  Expr foldRuns(const Thread &thread, const Runs &runs) const;

private:
  Expr foldShare(Expr segment, Expr lane, int64_t unrolled) const;
  Expr foldShares(Expr segment, Expr firstLane, int lanes) const;
  Expr fold(Expr total, llvm::ArrayRef<Viewed> entries) const;
  Expr foldLanes(const Thread &thread, Expr total, Expr lanes) const;
  Expr combine(Expr a, Expr b) const;

  Emitter &e;
  mutable ir::SegmentsOp op;
  Span source;
  Expr indices, laneCount;
  /// The indices of a segment that one lane folds.
  Expr share;
  int64_t laneBound;
  /// The indices that are cut up.
  Expr begin, end;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_SEGMENTS_H
