// The variables that a `simt.simd_loop` accumulates in. Each lane gets a copy
// of its own.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_VECTORIZE_ACCUMULATORS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_VECTORIZE_ACCUMULATORS_H

#include "topk/Dialect/Simt/Utils/Memory.h"

#include "llvm/ADT/MapVector.h"

namespace topk::simt {

/// Whether a vector may hold this type. LLVM would only take wider ones apart.
bool fitsLane(mlir::Type type);

/// A vector that has `scalar` in every lane.
mlir::Value splat(Emitter &e, mlir::Value scalar, int lanes);

/// Copies an op of `arith` or `math`, with vectors for its operands.
mlir::Operation *cloneOnVectors(Emitter &e, mlir::Operation &op,
                                mlir::ValueRange operands);

class Accumulators {
public:
  /// Gives nothing if the loop passes a value from round to round in any other
  /// way. It may reorder ops, to keep each accumulation together.
  static std::optional<Accumulators> find(SimdLoopOp loop);

  /// Emits the lanes' copies, then `body`, and then what joins the copies to
  /// their variables. `body` gets the copies of each variable that has them.
  using Copies = llvm::DenseMap<mlir::Value, mlir::Value>;
  void around(Emitter &e, int lanes,
              llvm::function_ref<void(const Copies &)> body) const;

private:
  /// For each variable, an op that combines it with a term.
  llvm::MapVector<mlir::Value, mlir::Operation *> combiners;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_VECTORIZE_ACCUMULATORS_H
