// Sorting entries that are in the workspace.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_LONGSORT_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_LONGSORT_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Does what `simt.sort` says, for an array in the workspace or in its slots.
void sortInWorkspace(const EntryArray &list, Expr size, OfEntry rankOf,
                     AtPlace place, bool distinct);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_LONGSORT_H
