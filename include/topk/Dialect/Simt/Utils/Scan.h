// A block's scan of a histogram, and searches of the result.

#ifndef TOPK_DIALECT_SIMT_UTILS_SCAN_H
#define TOPK_DIALECT_SIMT_UTILS_SCAN_H

#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {

/// The bins at the end of a histogram's array that no scan reads. One would do,
/// but this many keep the array a whole number of vectors.
inline constexpr int64_t kSpareBins = 4;

/// The length of an array that holds `size` bins, then zeros that fill the last
/// group of a scan, and then the spare bins.
int64_t padBins(TeamSize team, int64_t size);

/// Running totals in two levels. Each thread takes a *run* of bins, and a
/// warp's runs make a *group*.
class Sums {
public:
  /// Scans `size` bins, whose arrays are as long as `padBins` says.
  static Sums scan(Emitter &e, const Totals &bins, int64_t size);
  /// The two halves of that, for sums that outlive the branch that fills them.
  static Sums allocate(Emitter &e, int64_t size, mlir::Type totalType);
  void fill(const Totals &bins) const;

  /// The sums whose `getValues` gave `arrays`.
  Sums(Emitter &e, mlir::ValueRange arrays, int64_t size);
  llvm::SmallVector<mlir::Value> getValues() const;
  /// Adds the types of those values to `types`.
  static void getTypes(TeamSize team, ir::SumsType type,
                       llvm::SmallVectorImpl<mlir::Type> &types);

  /// The total of the bins up to `bin`, and with it.
  Expr upTo(Expr bin) const;
  /// The same without it.
  Expr before(Expr bin) const;

  /// Returns the results of `topk.search`.
  Exprs search(Expr target) const;

private:
  Sums(Emitter &e, int64_t size);

  Emitter &e;
  Team team;
  int64_t size, run, groups;
  /// Running totals that restart with each group.
  Array withinGroups;
  /// For each group, the total of the groups before it. There is an element for
  /// each lane, since a block has no more warps than that.
  Totals bases;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_SCAN_H
