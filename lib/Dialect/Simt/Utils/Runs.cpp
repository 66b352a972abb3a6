#include "topk/Dialect/Simt/Utils/Runs.h"

#include "topk/Support/Schedule.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

std::optional<Runs> Runs::of(Expr size) {
  Team team(size.getEmitter());
  int64_t indices = getConstantIntValue(Value(size)).value_or(0);
  if (team.warps() > 1 || team.isDistributed() || team.isCpu() || indices < 1 ||
      indices > int64_t{kLongestRun} * team.lanes())
    return std::nullopt;
  return Runs(static_cast<int>(llvm::divideCeilSigned(indices, team.lanes())));
}

std::optional<Runs> Runs::of(const Span &span) {
  if (!span.root.getDefiningOp<ir::RangeOp>() ||
      !isZeroInteger(Value(span.begin)))
    return std::nullopt;
  return of(span.end);
}

Expr Runs::index(const Thread &thread, int place) const {
  return thread.id.getEmitter().emit<InRunOp>(Value(thread.id), place, places);
}

SmallVector<Viewed> Runs::read(const Thread &thread, const Span &span) const {
  return llvm::map_to_vector(llvm::seq(places), [&](int place) {
    return span.readIf(thread.id.getEmitter().boolean(true),
                       index(thread, place));
  });
}
