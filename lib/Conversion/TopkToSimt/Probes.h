// The operations that read a part of a window, rather than sweep it. Every
// block of a cluster does the same reading, and so gets the same answer.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_PROBES_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_PROBES_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// Each returns the op's results.
Exprs lowerEstimate(Emitter &e, ir::EstimateOp op);
Exprs lowerLocate(Emitter &e, ir::LocateOp op);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_PROBES_H
