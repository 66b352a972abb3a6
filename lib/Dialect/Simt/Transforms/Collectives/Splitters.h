// Deals ranks into buckets of about equal size, whatever their distribution.
//
// A sorted sample of the ranks cuts their range into *segments*, one for each
// lane of a warp. Each segment is then cut into buckets of equal width.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SPLITTERS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SPLITTERS_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// The number of buckets for lists that are sorted `capacity` entries at a
/// time: about one for each entry and for each thread, but few enough that a
/// block scans them quickly.
int countBuckets(const TeamSize &team, int64_t capacity);

class Splitters {
public:
  /// Samples the slots [0, size), of which there is at least one. Every block
  /// that sees the same ranks gets the same buckets.
  Splitters(Expr size, llvm::function_ref<Expr(Expr slot)> rankAt, int buckets);

  /// A higher rank never gets a lower bucket.
  Expr bucketOf(Expr rank) const;

private:
  Array sortSample(Expr size, llvm::function_ref<Expr(Expr)> rankAt) const;

  Team team;
  int bucketBits;
  /// For each segment, its lowest rank, and the bits of a bucket's width.
  Array starts, shifts;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SPLITTERS_H
