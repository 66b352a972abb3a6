#include "Lists.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static void order(Expr &low, Expr &high) {
  Expr swaps = high < low;
  std::tie(low, high) =
      low.getWidth() <= 32
          ? std::pair(min(low, high), max(low, high))
          : std::pair(select(swaps, high, low), select(swaps, low, high));
}

/// Batcher's odd-even merge sort, which takes fewer comparisons than a bitonic
/// one.
void simt::sortRegisters(MutableArrayRef<Expr> values, PutInOrder order) {
  size_t size = values.size();
  for (size_t merged = 1; merged < size; merged *= 2)
    for (size_t step = merged; step != 0; step /= 2)
      for (size_t i = step % merged; i + step < size; ++i)
        if ((i - step % merged) / step % 2 == 0 &&
            i / (2 * merged) == (i + step) / (2 * merged))
          order(values[i], values[i + step]);
}

void simt::sortBitonicRegisters(MutableArrayRef<Expr> values,
                                PutInOrder order) {
  for (size_t step = values.size() / 2; step != 0; step /= 2)
    for (size_t i = 0; i < values.size(); ++i)
      if ((i & step) == 0)
        order(values[i], values[i + step]);
}

/// The run of the lane `lane ^ distance`, in reverse. With a distance of 0,
/// that is this lane's own.
Exprs Lists::mirror(ArrayRef<Expr> run, int distance) const {
  return llvm::map_to_vector<4>(llvm::reverse(run), [&](Expr rank) {
    return distance == 0 ? rank : thread.exchange(rank, distance);
  });
}

/// Of each pair, the lanes without the bit `distance` keep the lower rank,
/// and the others the higher.
void Lists::split(Exprs &run, ArrayRef<Expr> theirs, int distance) const {
  Expr keepsLower = (thread.lane() & distance) == 0;
  for (auto [own, other] : llvm::zip(run, theirs))
    own = own.getWidth() <= 32
              ? select(keepsLower, min(own, other), max(own, other))
              : select((other < own) == keepsLower, other, own);
}

/// Sorts the bitonic sequence that each group of `lanes` holds.
void Lists::sortBitonic(Exprs &run, int lanes) const {
  for (int distance = lanes / 2; distance != 0; distance /= 2)
    split(run,
          llvm::map_to_vector(
              run, [&](Expr rank) { return thread.exchange(rank, distance); }),
          distance);
  sortBitonicRegisters(run, order);
}

Exprs Lists::sort(ArrayRef<Expr> unsorted) const {
  Exprs run(unsorted);
  sortRegisters(run, order);
  for (int lanes = 2; lanes <= group; lanes *= 2) {
    split(run, mirror(run, lanes - 1), lanes / 2);
    sortBitonic(run, lanes / 2);
  }
  return run;
}

/// Each rank meets its mirror image in the other list. The lower of each pair
/// then form a bitonic sequence.
Exprs Lists::keepLowest(Exprs list, ArrayRef<Expr> other, int distance) const {
  for (auto [own, theirs] :
       llvm::zip(list, mirror(other, distance | (group - 1))))
    own = min(own, theirs);
  sortBitonic(list, group);
  return list;
}
