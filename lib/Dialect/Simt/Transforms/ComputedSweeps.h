// Sweeps over sets whose entries are computed rather than loaded.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COMPUTEDSWEEPS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COMPUTEDSWEEPS_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// Emits the step that does `sweep`, whose set derives from a `topk.range` or a
/// `topk.segments`.
void sweepComputed(Emitter &e, SweepOp sweep, const Span &span);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COMPUTEDSWEEPS_H
