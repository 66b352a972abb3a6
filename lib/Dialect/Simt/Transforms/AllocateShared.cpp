#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"

namespace topk::simt {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Smaller arrays keep their bytes to themselves.
constexpr int64_t kMinSharingBytes = 1024;

namespace {
/// A half-open range, of bytes or of ops in program order.
struct Interval {
  int64_t begin = 0, end = 0;

  bool overlaps(const Interval &other) const {
    return begin < other.end && other.begin < end;
  }
};

struct Allocation {
  AllocOp op;
  int64_t size;
  /// Whether a barrier on its account would be dear: it is on the likely path,
  /// or a leader's, for which the whole cluster would wait.
  bool hot;
  Interval life;
  Interval bytes;
};
} // namespace

/// Gives each op the range of numbers that it and its nested ops take.
static void numberOps(Operation *op, DenseMap<Operation *, Interval> &numbers) {
  auto begin = static_cast<int64_t>(numbers.size());
  numbers[op] = {};
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      numberOps(&nested, numbers);
  numbers[op] = {begin, static_cast<int64_t>(numbers.size())};
}

static Interval getLife(AllocOp alloc,
                        const DenseMap<Operation *, Interval> &numbers) {
  Interval life = numbers.at(alloc);
  for (Operation *user : alloc->getUsers()) {
    // Threads do not keep pace within a step, and a loop may come round again.
    Operation *last = user;
    for (Operation *op = user; !op->isAncestor(alloc); op = op->getParentOp())
      if (isStep(op) || isa<LoopLikeOpInterface>(op))
        last = op;
    life.end = std::max(life.end, numbers.at(last).end);
  }
  return life;
}

/// The lowest bytes that none of `placed` needs while `array` lives.
static Interval findRoom(const Allocation &array, ArrayRef<Allocation> placed,
                         bool hotMayShare) {
  Interval bytes{0, array.size};
  auto isInTheWay = [&](const Allocation &other) {
    return other.bytes.overlaps(bytes) &&
           (other.life.overlaps(array.life) ||
            (!hotMayShare && other.hot && array.hot));
  };
  for (const Allocation *other = llvm::find_if(placed, isInTheWay);
       other != placed.end(); other = llvm::find_if(placed, isInTheWay))
    bytes = {other->bytes.end, other->bytes.end + array.size};
  return bytes;
}

/// Names the lines whose arrays are alive when the most bytes are.
static void reportShortage(ir::KernelOp kernel, ArrayRef<Allocation> arrays,
                           int64_t total) {
  auto aliveAtBirthOf = [&](const Allocation &born) {
    return llvm::make_filter_range(arrays, [&](const Allocation &array) {
      return array.life.overlaps({born.life.begin, born.life.begin + 1});
    });
  };
  auto pressure = [&](const Allocation &born) {
    int64_t bytes = 0;
    for (const Allocation &array : aliveAtBirthOf(born))
      bytes += array.size;
    return bytes;
  };
  const Allocation &peak = *llvm::max_element(
      arrays, [&](auto &a, auto &b) { return pressure(a) < pressure(b); });
  llvm::MapVector<Location, int64_t> bytesByLine;
  for (Allocation array : aliveAtBirthOf(peak))
    bytesByLine[array.op.getLoc()] += array.size;

  InFlightDiagnostic error = kernel.emitError()
                             << "the program needs " << total
                             << " bytes of shared memory, but the target has "
                             << kernel.getTargetAttr().getSharedBytes();
  if (int rows = kernel.getScheduleAttr().getRowsPerBlock(); rows > 1)
    error << " for the " << rows << " rows of a block";
  error << "; these histograms, tables and buffers are in use at once";
  // The largest come first, and the small ones would only distract.
  for (auto [line, bytes] : bytesByLine)
    if (bytes >= kMinSharingBytes || line == bytesByLine.front().first)
      error.attachNote(line) << bytes << " bytes for this";
}

namespace {
struct AllocateSharedPass
    : simt::impl::AllocateSharedPassBase<AllocateSharedPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireSchedule(kernel)) ||
        failed(requireAbsent<CachedOp>(kernel, "simt-materialize-buffers")))
      return signalPassFailure();

    DenseMap<Operation *, Interval> numbers;
    numberOps(kernel, numbers);
    // Rows that share a block do not keep pace, so their arrays cannot share.
    int rows = kernel.getScheduleAttr().getRowsPerBlock();
    SmallVector<Allocation> arrays;
    kernel.walk([&](AllocOp op) {
      int64_t size =
          llvm::divideCeilSigned(op.getType().getBytes(), kVectorBytes) *
          kVectorBytes;
      arrays.push_back(
          {op, size, isHot(op->getBlock()) || op->getParentOfType<LeaderOp>(),
           size < kMinSharingBytes || rows > 1 ? numbers[kernel]
                                               : getLife(op, numbers)});
    });
    llvm::sort(arrays, [&](const Allocation &a, const Allocation &b) {
      return std::pair(-a.size, numbers[a.op].begin) <
             std::pair(-b.size, numbers[b.op].begin);
    });

    auto place = [&](bool hotMayShare) {
      int64_t total = 0;
      for (auto [i, array] : llvm::enumerate(arrays)) {
        array.bytes =
            findRoom(array, ArrayRef(arrays).take_front(i), hotMayShare);
        total = std::max(total, array.bytes.end * rows);
      }
      return total;
    };
    int limit = kernel.getTargetAttr().getSharedBytes();
    int64_t total = place(/*hotMayShare=*/false);
    if (total * kernel.getScheduleAttr().getResidentBlocks() > limit)
      total = place(/*hotMayShare=*/true);
    if (total > limit) {
      reportShortage(kernel, arrays, total);
      return signalPassFailure();
    }
    for (Allocation &array : arrays)
      array.op.setOffset(array.bytes.begin);
    kernel.setSharedBytes(total);
  }
};
} // namespace
