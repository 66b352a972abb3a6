// Predicts the reads that a `Trace` would count. Where a sweep reads is decided
// later, by `simt-materialize-buffers`, so the rules here must agree with it.

#include "Reads/Wording.h"
#include "topk/Dialect/Topk/IR/Likelihood.h"
#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SourceLine.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk::ir {
#define GEN_PASS_DEF_REPORTREADSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

/// The load that computing a set's entries from its root would read, if any.
static LoadOp findLoad(Value set) {
  Value root = getLineage(set).back();
  if (auto segments = root.getDefiningOp<SegmentsOp>())
    return findLoad(segments.getSource());
  return root.getDefiningOp<LoadOp>();
}

/// The op that made the buffer of a compacted set.
static CompactOp findCompaction(Value set) {
  while (!set.getDefiningOp<CompactOp>()) {
    auto refill = set.getDefiningOp<RefillOp>();
    set = refill ? refill.getFirst() : getParentSet(set);
  }
  return set.getDefiningOp<CompactOp>();
}

/// Whether `set` is the argument of the first region of an `if_fits`.
static bool isKnownToFit(Value set) {
  return isa<BlockArgument>(set) && isCompacted(set) &&
         set.getParentRegion()->getRegionNumber() == 0;
}

namespace {
/// The latest read on the likely path that a value is computed from.
struct Origin {
  bool operator<(const Origin &other) const { return number < other.number; }

  /// The read's place in the kernel, counting from 1; or 0 for none.
  int number = 0;
  /// The op in that read which gives the result.
  Operation *op = nullptr;
};

/// How a row gets to an op.
struct Path {
  /// The same path, but taken only if `cause` goes wrong.
  Path unless(Operation *cause) const {
    return {detour ? detour : cause, inLoop, needs};
  }

  /// The first op that takes a row off the likely path to here, if any: a
  /// branch, a compaction that overflows, or a refill.
  Operation *detour = nullptr;
  bool inLoop = false;
  /// What must be known before the row gets here.
  Origin needs;
};

/// The reads of one row of one matrix.
struct Row {
  LoadOp load;
  /// The reads on the likely path: outside loops, the partial ones among those,
  /// and inside loops.
  int plain = 0, partial = 0, inLoops = 0;
  /// The detour that every long row takes, if any. It is not rare.
  StringAttr whenLong;
  /// The latest read on the likely path.
  Origin last;
  SmallVector<std::pair<Location, std::string>> likely;
  /// The readers that each detour adds. Expansions make many detours that have
  /// one line and one description, so those are the key.
  llvm::MapVector<std::pair<Location, StringAttr>, SmallVector<std::string>>
      rare;
};

class Report {
public:
  explicit Report(KernelOp kernel)
      : kernel(kernel), schedule(kernel.getScheduleAttr()) {
    for (Operation &op : *kernel.getBody())
      visit(&op, {});
  }

  void emit();

private:
  /// Returns the origin of all that `op` uses or computes.
  Origin visit(Operation *op, Path path);
  Row &getRow(LoadOp load);
  void addSweep(Operation *op, Value set, Path path);
  void addRead(Operation *op, Value set, Path path);
  void addLikelyRead(Row &row, Operation *op, Path path, bool isPartial);
  std::string spellDetour(Operation *op) const;

  KernelOp kernel;
  ScheduleAttr schedule;
  llvm::MapVector<std::pair<Value, Value>, Row> rows;
  DenseMap<Value, Origin> origins;
  int reads = 0;
};
} // namespace

static Path enter(Region &region, Path path) {
  Operation *op = region.getParentOp();
  path.inLoop |= isa<LoopLikeOpInterface>(op);
  // Of two likely arms, the report follows the first.
  if (isa<scf::IfOp>(op) &&
      (!isLikelyArm(&region.front()) ||
       (hasLikelyTwin(&region.front()) && region.getRegionNumber() != 0)))
    return path.unless(op);
  if (auto branch = dyn_cast<IfFitsOp>(op);
      branch && &region == &branch.getOverflowRegion())
    return path.unless(findCompaction(branch.getSource()));
  return path;
}

Origin Report::visit(Operation *op, Path path) {
  for (Value operand : op->getOperands())
    path.needs = std::max(path.needs, origins.lookup(operand));
  Origin origin = path.needs;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      origin = std::max(origin, visit(&nested, enter(region, path)));
  for (Value result : op->getResults())
    origins[result] = origin;

  path.needs = origin;
  TypeSwitch<Operation *>(op)
      .Case([&](LoadOp op) {
        getRow(op);
        if (schedule.getRegisters())
          addRead(op, op.getResult(), path);
      })
      .Case([&](LocateOp op) { addRead(op, op.getSource(), path); })
      .Case([&](GroupOp op) {
        // One read counts the entries, and one places them.
        addRead(op, op.getSource(), path);
        addRead(op, op.getSource(), path);
      })
      .Case([&](FusedOp op) { addSweep(op, op.getSource(), path); })
      .Case([&](RefillOp op) { addSweep(op, op.getExtra(), path.unless(op)); })
      .Case<NthOp, AppendLowestOp>([&](auto op) {
        if (!isCompacted(op.getSource()))
          addRead(op, op.getSource(), path);
      })
      .Case([&](ArrangeOp op) { addSweep(op, op.getSource(), path); });
  // A read has made itself the origin of its results.
  return op->getNumResults() ? origins[op->getResult(0)] : origin;
}

Row &Report::getRow(LoadOp load) {
  // Each branch may have its own `topk.row`, and all are the same row.
  Value number = load.getRow();
  if (number.getDefiningOp<RowIndexOp>())
    number = nullptr;
  return rows.try_emplace({load.getMatrix(), number}, Row{load}).first->second;
}

void Report::addSweep(Operation *op, Value set, Path path) {
  SmallVector<Value> lineage = getLineage(set);
  if (llvm::any_of(lineage, isKnownToFit))
    return;
  if (auto *nearest = llvm::find_if(lineage, isCompacted);
      nearest != lineage.end())
    path = path.unless(findCompaction(*nearest));
  bool isHeld = schedule.getRegisters() && !path.detour && !path.inLoop &&
                lineage.back().getDefiningOp<LoadOp>() && !getNearestSlice(set);
  if (!isHeld)
    addRead(op, set, path);
}

/// Whether `op` compacts a whole window, which overflows whenever it is long.
static bool keepsWindow(Operation *op) {
  auto compact = dyn_cast<CompactOp>(op);
  return compact && isDense(compact.getSource()) &&
         getLineage(compact).back().getDefiningOp<LoadOp>();
}

std::string Report::spellDetour(Operation *op) const {
  if (isa<RefillOp>(op))
    return "the guessed threshold is wrong";
  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch && getLikely(branch) == Likely::Both)
    return "this branch goes its other usual way";
  auto compact = dyn_cast<CompactOp>(op);
  if (!compact)
    return "this branch goes the unlikely way";
  int64_t capacity = std::min<int64_t>(schedule.getCapacity(),
                                       compact.getExpect().value_or(INT32_MAX));
  return (keepsWindow(op) ? "the window has over "
                          : "a set overflows its buffer of ") +
         std::to_string(capacity) + " entries";
}

void Report::addRead(Operation *op, Value set, Path path) {
  LoadOp load = findLoad(set);
  if (!load)
    return;
  Row &row = getRow(load);
  if (!path.detour)
    return addLikelyRead(row, op, path,
                         isa<LocateOp>(op) || getNearestSlice(set));
  Location loc = path.detour->getLoc();
  auto cause = StringAttr::get(op->getContext(), spellDetour(path.detour));
  if (keepsWindow(path.detour))
    row.whenLong = cause;
  for (Operation *reader : getReaders(op))
    row.rare[{loc, cause}].push_back(spellOp(reader, loc) +
                                     (path.inLoop ? " in a loop" : ""));
}

void Report::addLikelyRead(Row &row, Operation *op, Path path, bool isPartial) {
  ++(path.inLoop ? row.inLoops : row.plain);
  row.partial += isPartial && !path.inLoop;
  Location loc = op->getLoc();
  std::string text =
      "read " + std::to_string(row.likely.size() + 1) +
      (path.inLoop ? ", in each round of a loop," : "") + " is " +
      (isPartial ? "of a part, " : "") + "for " +
      spellList(llvm::map_to_vector(getReaders(op), [&](Operation *reader) {
        return spellOp(reader, loc);
      }));
  if (row.last.op)
    text += "; it " + (path.needs < row.last
                           ? explainSeparation(row.last.op, op)
                           : "needs the result of " + spellOp(path.needs.op));
  row.likely.emplace_back(loc, text);
  row.last = {++reads, op};

  // No sweep waits for the registers' load before it can start.
  if (isa<LoadOp>(op))
    return;
  auto fused = dyn_cast<FusedOp>(op);
  for (auto [i, result] : llvm::enumerate(op->getResults()))
    origins[result] = {
        reads,
        fused ? fused.getBody()->back().getOperand(i).getDefiningOp() : op};
}

void Report::emit() {
  if (rows.empty())
    emitRemark(kernel.getLoc(), "the kernel loads no row");
  for (Row &row : llvm::make_second_range(rows)) {
    InFlightDiagnostic remark = emitRemark(row.load.getLoc());
    remark << "reads of the row of "
           << spellMatrix(kernel, row.load.getMatrix()) << " ("
           << spellLine(row.load.getLoc()) << "): " << row.plain
           << " on the likely path";
    if (row.partial != 0)
      remark << " (" << row.partial << " of only a part)";
    if (row.inLoops != 0)
      remark << ", and " << row.inLoops << " in each round of a loop";
    if (row.whenLong)
      remark << ", and more if " << row.whenLong.getValue();
    for (auto &[loc, text] : row.likely)
      remark.attachNote(loc) << text;
    for (auto &[detour, readers] : row.rare)
      remark.attachNote(detour.first)
          << "if " << detour.second.getValue() << ", more are for "
          << spellList(readers);
  }
}

namespace {
struct ReportReadsPass : ir::impl::ReportReadsPassBase<ReportReadsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    auto requireFused = [](Operation *op) {
      return WalkResult(
          failure(needsSweep(op) && !isa<FusedOp>(op->getParentOp())));
    };
    if (!kernel.getScheduleAttr() ||
        kernel.walk(requireFused).wasInterrupted()) {
      kernel.emitOpError("needs a schedule and fused consumers; run "
                         "'topk-set-schedule' and 'topk-fuse-consumers' first");
      return signalPassFailure();
    }
    Report(kernel).emit();
    markAllAnalysesPreserved();
  }
};
} // namespace
