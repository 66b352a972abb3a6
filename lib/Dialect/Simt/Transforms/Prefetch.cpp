#include "Prefetch.h"

#include "topk/Support/Target.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// About what a multiprocessor would load while a block finishes its row. More
/// than this pushes data out of the cache before it is used.
constexpr int kBytesPerMultiprocessor = 64 << 10;

static const Architecture &getArchitecture(StreamOp op) {
  return *findArchitecture(
      op->getParentOfType<ir::KernelOp>().getTargetAttr().getSm());
}

static bool canPrefetch(StreamOp op) {
  return getArchitecture(op).hasBulkPrefetch() &&
         op->getParentOfType<ir::KernelOp>().getTargetAttr().getNewPtx() &&
         getVectorWidth(getSchedule(op), op.getMatrix().getType()) > 1;
}

void simt::prefetchNextBatch(const Thread &thread, StreamOp op,
                             const Vectors &vectors, const Share &share,
                             Expr firstOfWarp) {
  Emitter &e = thread.id.getEmitter();
  Team team(e);
  // The batches of a grid's block lie apart.
  if (!canPrefetch(op) || team.isGrid())
    return;
  // The warp's own vectors lie apart too, so it takes an equal stretch.
  Expr count = share.batchStep / team.warps();
  Expr first = firstOfWarp + share.batchStep +
               thread.uniformWarp() * (count - share.warpStep);
  e.when((first + count <= share.end) & (thread.lane() == 0), [&] {
    PrefetchOp::create(e, op.getMatrix(), op.getRow(),
                       vectors.firstColumn(first), count * kVectorBytes);
  });
}

void simt::prefetchLaterRow(Emitter &e, StreamOp op) {
  ir::ScheduleAttr schedule = getSchedule(op);
  const Architecture &architecture = getArchitecture(op);
  // A schedule that holds its rows in registers has so many of them on a
  // multiprocessor that some are always loading.
  if (!canPrefetch(op) || Team(e).isDistributed() ||
      (schedule.getRegisters() && schedule.getResidentBlocks() > 1) ||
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
