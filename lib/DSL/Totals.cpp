// Records sums of floats, and running totals of weights.

#include "Recorder.h"

using namespace mlir;
using namespace topk;
using namespace topk::dsl;
using namespace topk::dsl::detail;

Handle dsl::detail::sumFloats(Handle set, const Input &divisor, int bits) {
  Recorder &r = Recorder::forRow(divisor.here, "a sum");
  return r.handle(ir::SumOp::create(r.e, r.get(set), r.getI32(divisor), bits));
}

std::array<Handle, 2> dsl::detail::runningTotal(Handle set,
                                                const EntryFunction &key,
                                                const EntryFunction &weight,
                                                Ties ties,
                                                SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a running total");
  auto op = ir::RunningTotalOp::create(r.e, r.get(set), Recorder::getEnd(ties));
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) -> Exprs {
    Expr own = r.get(r.call(key, x, i));
    if (own.getWidth() > 64)
      r.fail("the key of a running total has at most 64 bits");
    return {own, signedMax(r.getI32(r.call(weight, x, i)), 0)};
  });
  return {r.handle(op.getResult()), r.handle(op.getTotal())};
}

std::array<Handle, 3> dsl::detail::reach(Handle running, const Input &target) {
  Recorder &r = Recorder::forRow(target.here, "reach");
  return r.threeResults(ir::ReachOp::create(r.e, r.get(running),
                                            r.widen(target, r.e.getI64Type())));
}

Handle dsl::detail::prefix(Handle running, const Input &target) {
  Recorder &r = Recorder::forRow(target.here, "a prefix");
  return r.handle(ir::PrefixOp::create(r.e, r.get(running),
                                       r.widen(target, r.e.getI64Type())));
}
