#include "Prefetch.h"

#include "topk/Support/Target.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// About what a multiprocessor would load while a block finishes its row. More
/// than this pushes data out of the cache before it is used.
constexpr int kBytesPerMultiprocessor = 64 << 10;

void simt::prefetchLaterRow(Emitter &e, StreamOp op) {
  auto kernel = op->getParentOfType<ir::KernelOp>();
  ir::ScheduleAttr schedule = kernel.getScheduleAttr();
  const Architecture &architecture =
      *findArchitecture(kernel.getTargetAttr().getSm());
  // A schedule that holds its rows in registers has so many of them on a
  // multiprocessor that some are always loading.
  if (!architecture.hasBulkPrefetch() || !kernel.getTargetAttr().getNewPtx() ||
      Team(e).isDistributed() ||
      (schedule.getRegisters() && schedule.getResidentBlocks() > 1) ||
      getVectorWidth(schedule, op.getMatrix().getType()) == 1 ||
      !op.getRow().getDefiningOp<ir::RowIndexOp>())
    return;

  int resident = schedule.getResidentBlocks() * schedule.getRowsPerBlock();
  Expr row = e(op.getRow()) + int64_t{architecture.multiprocessors} * resident;
  // That row's window is not known yet, so this one's stands in for it.
  Vectors vectors(op.getMatrix(), row, e(op.getBegin()), e(op.getEnd()));
  Expr count =
      min(vectors.count(), kBytesPerMultiprocessor / kVectorBytes / resident);
  Expr exists = (row < e.emit<ir::RowsOp>(op.getMatrix())) & (count != 0);
  Team(e).step([&](const Thread &thread) {
    e.when(exists & (thread.id == 0), [&] {
      PrefetchOp::create(e, op.getMatrix(), row, vectors.firstColumn(e.i32(0)),
                         count * kVectorBytes);
    });
  });
}
