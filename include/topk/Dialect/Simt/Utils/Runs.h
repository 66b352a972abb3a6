// A short range of constant size is dealt among a warp or less in *runs*: each
// lane takes the same number of adjacent indices. A lane meets the same indices
// in every sweep, so what it loads or computes for them can stay in registers.

#ifndef TOPK_DIALECT_SIMT_UTILS_RUNS_H
#define TOPK_DIALECT_SIMT_UTILS_RUNS_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

class Runs {
public:
  /// The runs that cover [0, size), if the team and the size suit them.
  static std::optional<Runs> of(Expr size);
  /// The same for a set's indices, if it derives from a `topk.range`.
  static std::optional<Runs> of(const Span &span);

  int length() const { return places; }
  /// The index at a place of the thread's run. It may lie past the size.
  Expr index(const Thread &thread, int place) const;
  /// What the span has at each place of the thread's run.
  llvm::SmallVector<Viewed> read(const Thread &thread, const Span &span) const;

private:
  explicit Runs(int places) : places(places) {}

  int places;
};

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_RUNS_H
