#include "Appends.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Patterns.h"
#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDAPPENDSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

Expr simt::reserveSlots(AppendOp append, Expr count) {
  Emitter &e = count.getEmitter();
  Array counter(e, append.getCounter());
  if (append.getOnLeader())
    counter = counter.in(Team(e).leader());
  // The emulator's reports should name the append, not its sweep.
  Expr first = counter.add(0, count);
  Value(first).setLoc(append.getLoc());
  return first;
}

void simt::fillSlot(Emitter &e, AppendOp append, IRMapping &mapping,
                    bool mayBeFull) {
  Expr hasRoom = e.boolean(true);
  if (Value capacity = append.getCapacity(); capacity && mayBeFull)
    hasRoom = e(mapping.lookup(append.getSlot())) <
              e(mapping.lookupOrDefault(capacity));
  e.when(hasRoom, [&] {
    for (Operation &op : append.getBody()->without_terminator())
      e.clone(op, mapping);
  });
}

static Exprs lowerAppend(Emitter &e, AppendOp op) {
  IRMapping mapping;
  mapping.map(op.getSlot(), Value(reserveSlots(op, e.i32(1))));
  fillSlot(e, op, mapping);
  return {};
}

namespace {
struct ExpandAppendsPass
    : simt::impl::ExpandAppendsPassBase<ExpandAppendsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    addPatterns(patterns, lowerAppend);
    ConversionTarget target(getContext());
    target.addIllegalOp<AppendOp>();
    if (failed(requireSchedule(getOperation())) ||
        failed(applyPatterns(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
