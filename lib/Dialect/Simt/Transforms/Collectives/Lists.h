// Sorting networks on registers. A *list* is a sorted run of registers in each
// of a *group* of lanes, lowest lane first.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_LISTS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_LISTS_H

#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {

using PutInOrder = llvm::function_ref<void(Expr &first, Expr &second)>;

/// These sort one thread's values, whose number is a power of two.
void sortRegisters(llvm::MutableArrayRef<Expr> values, PutInOrder order);
void sortBitonicRegisters(llvm::MutableArrayRef<Expr> values, PutInOrder order);

/// The operations on lists, within a step. All lengths are powers of two.
class Lists {
public:
  Lists(const Thread &thread, int group) : thread(thread), group(group) {}

  /// Makes a list of each group's runs.
  Exprs sort(llvm::ArrayRef<Expr> unsorted) const;

  /// Merges two lists, and keeps the lower half of the result. `list` is this
  /// group's, and `other` is read from the group of the lane `lane ^ distance`.
  Exprs keepLowest(Exprs list, llvm::ArrayRef<Expr> other, int distance) const;

private:
  Exprs mirror(llvm::ArrayRef<Expr> run, int distance) const;
  void split(Exprs &run, llvm::ArrayRef<Expr> theirs, int distance) const;
  void sortBitonic(Exprs &run, int lanes) const;

  const Thread &thread;
  int group;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLLECTIVES_LISTS_H
