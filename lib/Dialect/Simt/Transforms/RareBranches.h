// A stream that all entries pass may hold branches that few take, as where a
// sum shares its read with a selection. Unrolled with the rest, they would be
// tested, and their code repeated, for every element of a batch. Taken out,
// each runs in a loop over the few entries that take it.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_RAREBRANCHES_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_RAREBRANCHES_H

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <deque>

namespace topk::simt {

/// Whether the branch has one arm, and that is marked as unlikely.
bool isRareBranch(mlir::scf::IfOp branch);
bool hasRareBranch(mlir::Region &action);
/// Whether the action appends outside such branches.
bool appendsOften(mlir::Region &action);

/// Fills `copy` with the region that holds `branch`, less all that the branch
/// does not need. Returns the branch's copy.
mlir::scf::IfOp isolate(mlir::scf::IfOp branch, mlir::Region &copy);

/// Erases the ops that have neither a use nor an effect.
void eraseUnused(mlir::Block &block);

/// An action in parts, which all have its arguments.
struct SplitAction {
  /// Copies `action`, and takes out each branch that is marked as unlikely.
  explicit SplitAction(mlir::Region &action);

  /// What every entry does. It yields the condition of each rare part.
  mlir::Region common;
  std::deque<mlir::Region> rare;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_RAREBRANCHES_H
