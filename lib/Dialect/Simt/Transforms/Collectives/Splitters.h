// Deals ranks into buckets of about equal size, whatever their distribution.
//
// A sorted sample of the ranks cuts their range into *segments*, one for each
// lane of a warp. Each segment is then cut into buckets of equal width.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SPLITTERS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SPLITTERS_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// The buckets for lists that are sorted `capacity` entries at a time: about
/// `capacity / 2`, but at least one for each thread, and few enough that a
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
  /// Entries that tie on their keys differ only in their indices, and unused
  /// bits lie between the two: the index's highest, and often the key's lowest.
  /// Buckets of equal width would waste their resolution on those.
  struct Gap {
    /// Drops the gap's bits. It keeps the order of any two ranks, or ties them.
    Expr close(Expr rank) const;

    /// The gap is the bits [begin, end). Below `end`, ranks are measured from
    /// `origin`.
    Expr begin, end, origin;
  };
  static Gap findGap(const Thread &thread, Expr sample);

  Team team;
  int bucketBits;
  Gap gap;
  /// The sample in ascending order, with its gap closed.
  Array sorted;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SPLITTERS_H
