// Closes in on a set's n-th best entry where estimates have failed, or where
// too many entries are alike. Each step reads the row again.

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
/// accepts it, or it holds no other. If the pool has too few entries, all are
/// above it. The pool must be a view of a `topk.load`.
RankRange narrowRanks(const SetExpr &pool, const Order &order, Expr n,
                      IsNarrow isNarrow);

/// A rank that the pool's n best entries lie below, and no others.
Expr findBound(const SetExpr &pool, const Order &order, Expr n);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_NARROWING_H
