// Sorting by one warp, in registers.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_WARPSORT_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_WARPSORT_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Whether the team is one warp, and has the registers for `most` entries.
bool canSortInRegisters(const TeamSize &team, int64_t most);

/// Of lists of up to `most` entries, the longest that is ranked by comparing
/// all pairs. `sortInRegisters` is quicker on the others.
int64_t limitComparedEntries(const TeamSize &team, int64_t most);

/// Gives each of the slots [0, size) its own place in the order of rank. The
/// size must be from 1 to `most`.
void sortInRegisters(Expr size, int64_t most, EntryAt entryAt, OfEntry rankOf,
                     AtPlace place);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_WARPSORT_H
