// Finds an entry's place by comparing its rank with the others'.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_RANKING_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_RANKING_H

#include "topk/Dialect/Simt/Utils/EntryArray.h"

namespace topk::simt {

/// Ranks are compared in aligned groups of this many.
inline constexpr int kRankGroup = 4;

/// What fills up the last group. It lies below no rank.
Expr lastRank(Expr like);

/// How many of `ranks` lie below `rank`, in the groups that start at `begin`,
/// `begin + step` and so on, before `end`.
Expr countBelow(const Array &ranks, Expr rank, Expr begin, Expr end, int step);

/// For each of the first `size` entries, has one thread call `body` with the
/// number of entries that rank below it. There are at most kMaxDirectEntries.
void rankEach(const EntryArray &entries, Expr size,
              llvm::function_ref<Expr(Entry)> rankOf,
              llvm::function_ref<void(Entry, Expr place)> body);

/// The same for up to `capacity` entries, which `entryAt` reads by slot.
void rankEach(int64_t capacity, mlir::Type rankType,
              llvm::function_ref<Entry(Expr)> entryAt, Expr size,
              llvm::function_ref<Expr(Entry)> rankOf,
              llvm::function_ref<void(Entry, Expr place)> body);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_RANKING_H
