// Rules for the shapes that lie outside the table: rows so short that a warp is
// too many threads, and rows so long that a cluster is too few. Their numbers
// were fitted on an H100.

#ifndef TOPK_RUNTIME_TEAMS_H
#define TOPK_RUNTIME_TEAMS_H

#include "PlanTable.h"
#include "topk/Support/Export.h"
#include "topk/Support/Signature.h"

namespace topk {

/// Whether the planner cannot see the size of any of the program's selections,
/// as for a quantile. It then plans for a median.
inline bool selectsOnlyAnySize(const Signature &signature) {
  return signature.selectsAnySize && !signature.estimates;
}

/// The entries that a row's sorting networks keep.
inline int32_t countKeptByNetwork(const Signature &signature,
                                  const Shape &shape) {
  return selectsOnlyAnySize(signature) ? shape.columns
                                       : std::min(shape.k, shape.columns);
}

/// A warp or less for each row, with sorting networks, if that suits.
std::optional<Choice> choosePartOfWarp(const Signature &signature,
                                       const Shape &shape,
                                       const DeviceLimits &limits);

/// A warp or a few for each of many rows, if that suits. The table's teams are
/// larger, which is quicker only while the GPU has threads to spare.
std::optional<Choice> chooseSmallTeam(const Signature &signature,
                                      const Shape &shape,
                                      const DeviceLimits &limits);

/// Blocks of a grid for each row, if that suits. It takes a workspace.
std::optional<Choice> chooseGrid(const Signature &signature, const Shape &shape,
                                 const DeviceLimits &limits, bool hasLongSort);

/// The blocks that each row of a grid gets, up to `most`, when the rows share
/// the multiprocessors equally.
TOPK_EXPORT int countBlocksPerRow(int most, const Shape &shape,
                                  const DeviceLimits &limits);

/// The most entries that one block of a grid is likely to keep for a guess.
int64_t countGuessedByBlock(const Choice &choice, const Shape &shape,
                            const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_TEAMS_H
