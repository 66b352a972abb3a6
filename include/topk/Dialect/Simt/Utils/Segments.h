// Computes the scores of a `topk.segments`.

#ifndef TOPK_DIALECT_SIMT_UTILS_SEGMENTS_H
#define TOPK_DIALECT_SIMT_UTILS_SEGMENTS_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// A segment is dealt among some lanes. Each folds its share, and the shares
/// are folded pairwise. That order depends on the size alone, so every
/// schedule and both ways of computing a score give the same bits.
class Segments {
public:
  Segments(Emitter &e, ir::SegmentsOp op);

  Expr count() const { return (end - begin + (size - 1)) / size; }
  /// The neighbouring lanes that share a segment: a power of two.
  Expr lanes() const { return laneCount; }

  /// The whole warp calls this, with one segment for each group of lanes. The
  /// first lane of a group gets the score.
  Expr foldTogether(const Thread &thread, Expr segment) const;
  Expr foldAlone(Expr segment) const;

private:
  Expr foldShare(Expr segment, Expr lane, int64_t unrolled) const;
  Expr foldShares(Expr segment, Expr firstLane, int lanes) const;
  Expr combine(Expr a, Expr b) const;

  Emitter &e;
  mutable ir::SegmentsOp op;
  Span source;
  Expr size, laneCount;
  /// The indices of a segment that one lane folds.
  Expr share;
  /// `laneCount` if that is a constant, or else the most that it can be.
  int64_t mostLanes;
  /// The indices that are cut up.
  Expr begin, end;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_SEGMENTS_H
