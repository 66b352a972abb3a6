// Finds the lowest entries of a short row with sorting networks in registers.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_NETWORK_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_NETWORK_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

Exprs lowerRankLowest(Emitter &e, RankLowestOp op);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_NETWORK_H
