// Sorting by one block.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SORT_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SORT_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Sorts slots [0, size) of any storage in n log^2 n. `order(i, j)` must leave
/// the lower of the two in slot i.
void sortingNetwork(Expr size, llvm::function_ref<void(Expr, Expr)> order);

/// Does what `simt.sort` says.
void sortEntries(const EntryArray &entries, Expr size, OfEntry rankOf,
                 AtPlace place, bool distinct);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_SORT_H
