// Finds an entry's place by comparing its rank with the others'.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_RANKING_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_RANKING_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Ranks are compared in aligned groups of this many.
inline constexpr int kRankGroup = 4;

/// What fills up the last group. It lies below no rank.
Expr lastRank(Expr like);

/// How many of `ranks` lie below `rank`, in the groups that start at `begin`,
/// `begin + step` and so on, before `end`.
Expr countBelow(const Array &ranks, Expr rank, Expr begin, Expr end, int step);

/// Does what `simt.rank_each` says.
void rankEach(Expr size, int64_t most, mlir::Type rankType, EntryAt entryAt,
              OfEntry rankOf, AtPlace action);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_RANKING_H
