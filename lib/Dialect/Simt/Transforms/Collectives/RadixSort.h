// Sorting by one thread of a CPU.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_RADIXSORT_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_RADIXSORT_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Does what `simt.sort` says, for an array anywhere.
void sortByRadix(const EntryArray &entries, Expr size, OfEntry rankOf,
                 AtPlace place, bool distinct);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_RADIXSORT_H
