// Finds the few lowest entries of a short range, with a round of the team's
// lanes for each.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_ROUNDS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_ROUNDS_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// Whether the slots can be dealt out in runs, and `n` is a constant that gives
/// no lane more than one place.
bool suitsRounds(Emitter &e, RankLowestOp op);

/// Does what `simt.rank_lowest` says, and returns its result.
Expr rankByRounds(Emitter &e, RankLowestOp op);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_ROUNDS_H
