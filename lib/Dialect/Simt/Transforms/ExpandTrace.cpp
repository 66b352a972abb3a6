#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Support/KernelABI.h"

#include "llvm/ADT/TypeSwitch.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDTRACEPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Keeps the fields of a RowTrace in variables, and writes them to `matrix`.
static void trace(ir::KernelOp kernel, Value matrix,
                  ArrayRef<Operation *> events) {
  Emitter e(kernel);
  e.setInsertionPointToStart(kernel.getBody());
  Variable label(e.i32(0)), candidates(e.i32(0)), overflows(e.i32(0)),
      reads(e.i32(0));

  for (Operation *event : events) {
    e.moveTo(event);
    TypeSwitch<Operation *>(event)
        .Case([&](ir::NoteOp op) { label.set(e.i32(op.getLabel())); })
        .Case([&](TraceReadOp) { reads.set(reads.get() + 1); })
        .Case([&](TraceBufferOp op) {
          candidates.set(max(candidates.get(), e(op.getTotal())));
          overflows.set(overflows.get() + (~e(op.getFits())).resize(32));
        });
  }

  // A trace repeats only if the samples do.
  kernel.walk([&](ir::SaltOp salt) {
    e.moveTo(salt);
    salt.replaceAllUsesWith(Value(e.i32(0)));
    salt.erase();
  });

  e.setInsertionPointToEnd(kernel.getBody());
  e.setLoc(kernel.getLoc());
  Team(e).once([&] {
    std::array<Variable, kTraceColumns> fields{label, candidates, overflows,
                                               reads};
    for (auto [column, field] : llvm::enumerate(fields))
      writeIfInside(field.get(), matrix, e.i32(static_cast<int64_t>(column)));
  });
}

namespace {
struct ExpandTracePass : simt::impl::ExpandTracePassBase<ExpandTracePass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    // Until a sweep knows where it reads, it cannot be counted.
    if (failed(requireConverted(kernel)) ||
        failed(requireAbsent<SweepOp>(kernel, "simt-materialize-buffers")))
      return signalPassFailure();

    Value matrix;
    SmallVector<Operation *> events;
    kernel.walk([&](Operation *op) {
      if (auto note = dyn_cast<ir::NoteOp>(op))
        matrix = note.getTrace();
      if (isa<ir::NoteOp, TraceReadOp, TraceBufferOp>(op))
        events.push_back(op);
    });
    if (matrix)
      trace(kernel, matrix, events);
    for (Operation *event : events)
      event->erase();
  }
};
} // namespace
