// Closes in on a set's n-th best entry where estimates have failed, or where
// too many entries are alike. The pool is a view of a `topk.load`, and each
// step reads it again.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_NARROWING_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_NARROWING_H

#include "Order.h"

namespace topk::ir {

/// The ranks [begin, end), and how many of a pool's entries come before them.
struct RankRange {
  Expr begin, end, above;
};

/// Whether a range will do, given the numbers of entries above it and in it.
using IsNarrow = llvm::function_ref<Expr(Expr above, Expr inside)>;

/// A range that holds the pool's `max(n, 1)`-th best entry. Either `isNarrow`
/// accepts it, or its entries all have one key. If the pool has too few, all of
/// them are above it, and both its ends have all bits set.
RankRange narrowRanks(const SetExpr &pool, const Order &order, Expr n,
                      IsNarrow isNarrow);

/// A rank that the pool's n best entries lie below, and no others. The pool
/// must have that many.
Expr findBound(const SetExpr &pool, const Order &order, Expr n);

/// The lowest of the pool's ranks from `bound` up, or all bits set if there is
/// none. The pool may be any set, and the key has at most 64 bits.
Expr findLeastRank(const SetExpr &pool, const Order &order, Expr bound);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_NARROWING_H
