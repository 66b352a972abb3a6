// Sorting by one block.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_SORT_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_SORT_H

#include "topk/Dialect/Simt/Utils/EntryArray.h"

namespace topk::simt {

/// Sorts slots [0, size) of any storage in n log^2 n. `order(i, j)` must leave
/// the lower of the two in slot i.
void sortingNetwork(Expr size, llvm::function_ref<void(Expr, Expr)> order);

/// Has one thread call `place` with each of the first `size` entries and its
/// place in order of rank. It may reorder the array.
void sortEntries(const EntryArray &entries, Expr size,
                 llvm::function_ref<Expr(Entry)> rankOf,
                 llvm::function_ref<void(Entry, Expr)> place);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_SORT_H
