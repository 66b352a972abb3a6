// The sizes that a selection's buffers are likely to need.

#ifndef TOPK_RUNTIME_CAPACITIES_H
#define TOPK_RUNTIME_CAPACITIES_H

#include "PlanTable.h"

namespace topk {

/// Past these, a larger buffer costs more in occupancy than it saves.
inline constexpr int kMostCapacity = 16384;
inline constexpr int kMostSortCapacity = 8192;
/// A program that only selects gets the limit that tuning.csv was timed with.
inline constexpr int kMostSelectionCapacity = 24960;
/// Stands for `most` where a class is wanted however large it is.
inline constexpr int kNoLimit = 1 << 30;

/// Rounds up to a power of two, so that few kernels serve all shapes.
int capacityClass(int64_t entries, int least, int most);

/// Rounds up to a power of 4, from 64. Finer steps would multiply the kernels.
int coarseClass(int32_t entries);

/// The class of the number of entries that beat a guess in nearly every row.
int guessCapacity(const Choice &choice, const Shape &shape, int least,
                  int most);

/// The class of the number of entries in a bracket around the k-th best.
int bracketCapacity(const Choice &choice, const Shape &shape, int most);

/// The entries that beat a guess in nearly every row, even if neighbours are so
/// alike that a sampled vector tells no more than one element.
int64_t countGuessed(const Choice &choice, const Shape &shape);
/// The same for independent scores. It is the higher only for a very large k.
int64_t countGuessedIfIndependent(Choice choice, const Shape &shape);

} // namespace topk

#endif // TOPK_RUNTIME_CAPACITIES_H
