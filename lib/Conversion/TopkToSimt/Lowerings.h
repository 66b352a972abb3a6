// The lowerings of the ops that have files of their own. Each emits code in its
// op's place, and returns the op's results.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_LOWERINGS_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_LOWERINGS_H

#include "topk/Dialect/Simt/Utils/Collectives.h"

namespace topk::simt {

/// These two read a part of a set, rather than sweep it. Every block of a team
/// gets the same answer: each does the same reading, except that the blocks of
/// a GPU's grid share the reading of a `locate`.
Exprs lowerEstimate(Emitter &e, ir::EstimateOp op);
Exprs lowerLocate(Emitter &e, ir::LocateOp op);

Exprs lowerArrange(Emitter &e, ir::ArrangeOp op);
Exprs lowerGroup(Emitter &e, ir::GroupOp op);

/// A histogram's result may become two arrays, so each result has a list.
llvm::SmallVector<llvm::SmallVector<mlir::Value>> lowerFused(Emitter &e,
                                                             ir::FusedOp op);

/// Calls `action` on at least the n entries of lowest rank, each with its
/// place, and returns how many of those exist. The set is as for `topk.nth`.
Expr placeLowest(mlir::Value set, Expr n, mlir::Region &rank, AtPlace action);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_LOWERINGS_H
