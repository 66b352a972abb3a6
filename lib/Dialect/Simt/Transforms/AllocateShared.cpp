#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Topk/IR/Likelihood.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"

#include <map>

namespace topk::simt {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Smaller arrays keep their bytes to themselves, which spares barriers.
constexpr int64_t kMinSharingBytes = 1024;
/// They do share if a kernel has so many that they would take more than this.
constexpr int64_t kMaxUnsharedBytes = 16384;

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
  /// Whether an extra barrier, which reusing the array's bytes may need, would
  /// be slow: on the likely path, or in a leader, which the cluster waits for.
  bool hot;
  Interval life;
  /// Arrays whose scopes do not overlap are never used for the same row.
  Interval scope;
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

/// The innermost of two likely arms that holds `op`, or else the kernel.
static Interval getScope(Operation *op,
                         const DenseMap<Operation *, Interval> &numbers) {
  for (; !isa<ir::KernelOp>(op); op = op->getParentOp())
    if (Block *arm = op->getBlock(); ir::hasLikelyTwin(arm) && isHot(arm))
      return {numbers.at(&arm->front()).begin, numbers.at(&arm->back()).end};
  return numbers.at(op);
}

/// Rows that share a block do not keep pace, and each array has a copy for
/// every row, side by side. Two arrays then share bytes only if their copies
/// coincide.
static bool mixesRows(Allocation array, Interval bytes, Allocation other) {
  return getSchedule(array.op).getRowsPerBlock() > 1 &&
         (bytes.begin != other.bytes.begin ||
          array.op.getType().getBytes() != other.op.getType().getBytes());
}

/// The lowest bytes that none of `placed`, which is in order of address, needs
/// while `array` lives.
static Interval findRoom(const Allocation &array,
                         ArrayRef<const Allocation *> placed,
                         bool hotMayShare) {
  Interval bytes{0, array.size};
  for (const Allocation *other : placed) {
    if (other->bytes.begin >= bytes.end)
      break;
    if (other->bytes.overlaps(bytes) &&
        (other->life.overlaps(array.life) || mixesRows(array, bytes, *other) ||
         (!hotMayShare && other->hot && array.hot &&
          other->scope.overlaps(array.scope))))
      bytes = {other->bytes.end, other->bytes.end + array.size};
  }
  return bytes;
}

/// Places the arrays in their order, and returns the bytes that they span.
static int64_t place(MutableArrayRef<Allocation> arrays, bool hotMayShare) {
  SmallVector<const Allocation *> placed;
  int64_t total = 0;
  for (Allocation &array : arrays) {
    array.bytes = findRoom(array, placed, hotMayShare);
    total = std::max(total, array.bytes.end);
    auto isLower = [&](const Allocation *other) {
      return other->bytes.begin <= array.bytes.begin;
    };
    placed.insert(llvm::partition_point(placed, isLower), &array);
  }
  return total;
}

/// The first point in the program at which the most bytes are in use.
static int64_t findPeak(ArrayRef<Allocation> arrays) {
  std::map<int64_t, int64_t> changes;
  for (const Allocation &array : arrays) {
    changes[array.life.begin] += array.size;
    changes[array.life.end] -= array.size;
  }
  int64_t bytes = 0, most = 0, peak = 0;
  for (auto [point, change] : changes) {
    bytes += change;
    if (bytes > most) {
      most = bytes;
      peak = point;
    }
  }
  return peak;
}

/// Names the lines whose arrays are alive when the most bytes are.
static void reportShortage(ir::KernelOp kernel, ArrayRef<Allocation> arrays,
                           int64_t total) {
  int64_t peak = findPeak(arrays);
  llvm::MapVector<Location, int64_t> bytesByLine;
  for (Allocation array : arrays)
    if (array.life.overlaps({peak, peak + 1}))
      bytesByLine[array.op.getLoc()] += array.size;

  InFlightDiagnostic error = kernel.emitError()
                             << "the program needs " << total
                             << " bytes of shared memory, but the target has "
                             << getSharedLimit(kernel);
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
    if (failed(requireSchedule(kernel)) || failed(requireExpanded(kernel)))
      return signalPassFailure();

    DenseMap<Operation *, Interval> numbers;
    numberOps(kernel, numbers);
    SmallVector<Allocation> arrays;
    // By the start of their scope.
    DenseMap<int64_t, int64_t> smallBytes;
    kernel.walk([&](AllocOp op) {
      if (!op.getType().isShared())
        return;
      int64_t size =
          llvm::divideCeilSigned(op.getType().getBytes(), kVectorBytes) *
          kVectorBytes;
      Interval scope = getScope(op, numbers);
      smallBytes[scope.begin] += size < kMinSharingBytes ? size : 0;
      arrays.push_back(
          {op, size, isHot(op->getBlock()) || op->getParentOfType<LeaderOp>(),
           /*life=*/{}, scope});
    });
    int rows = kernel.getScheduleAttr().getRowsPerBlock();
    llvm::sort(arrays, [&](const Allocation &a, const Allocation &b) {
      return std::pair(-a.size, numbers[a.op].begin) <
             std::pair(-b.size, numbers[b.op].begin);
    });

    int limit = getSharedLimit(kernel);
    auto placeAll = [&](bool smallMayShare, bool hotMayShare) {
      for (Allocation &array : arrays) {
        bool isKeptApart = !smallMayShare && array.size < kMinSharingBytes &&
                           smallBytes[array.scope.begin] <= kMaxUnsharedBytes;
        array.life = isKeptApart ? array.scope : getLife(array.op, numbers);
      }
      return rows * place(arrays, hotMayShare);
    };
    auto fits = [&](int64_t bytes) {
      return countResidentBlocks(kernel, bytes) ==
             int(kernel.getScheduleAttr().getResidentBlocks());
    };
    int64_t total = placeAll(/*smallMayShare=*/false, /*hotMayShare=*/false);
    if (!fits(total))
      total = placeAll(/*smallMayShare=*/false, /*hotMayShare=*/true);
    if (!fits(total))
      total = placeAll(/*smallMayShare=*/true, /*hotMayShare=*/true);
    // It is set even if it is too much, for a caller that will try again.
    kernel.setSharedBytes(std::min<int64_t>(total, INT32_MAX));
    if (total > limit) {
      reportShortage(kernel, arrays, total);
      return signalPassFailure();
    }
    for (Allocation &array : arrays)
      array.op.setOffset(array.bytes.begin);
  }
};
} // namespace
