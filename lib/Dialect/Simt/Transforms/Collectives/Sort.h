// Sorting by one block.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SORT_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SORT_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Sorts slots [0, size) of any storage in n log^2 n. `order(i, j)` must leave
/// the lower of the two in slot i.
void sortingNetwork(Expr size, llvm::function_ref<void(Expr, Expr)> order);

/// Sorts `size` entries from `first` on by that network, and then places each.
void sortEntriesInPlace(const EntryArray &entries, Expr first, Expr size,
                        OfEntry rankOf, AtPlace place);

/// Does what `simt.sort` says, for an array in shared memory.
void sortEntries(const EntryArray &entries, Expr size, OfEntry rankOf,
                 AtPlace place, bool distinct);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SORT_H
