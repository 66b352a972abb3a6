#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Team.h"
#include "topk/Support/Target.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/IR/IRMapping.h"

namespace topk::simt {
#define GEN_PASS_DEF_ASSIGNBLOCKSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// Lengths are counted in units of this many columns, so that their sums and
/// products fit a word.
constexpr int kUnitColumns = 1024;
/// On a shorter row, a team's barriers would cost more than its blocks save.
constexpr int kLeastSharedUnits = 64;
constexpr int kLeastUnitsPerBlock = 16;
/// The *spare* blocks are those beyond one for each row. No more than this many
/// are shared out, so that their product with a row's units fits a word.
constexpr int kMostSpareBlocks = 1023;

namespace {
/// The length of a stream's window, as a function of the row.
class Length {
public:
  /// Gives nothing unless the length is read from a matrix, and needs no more
  /// than scalars.
  static std::optional<Length> of(StreamOp stream);

  Expr inRow(Expr row) const;

private:
  Value begin, end;
  SetVector<Operation *> ops;
};
} // namespace

std::optional<Length> Length::of(StreamOp stream) {
  Length length;
  length.begin = stream.getBegin();
  length.end = stream.getEnd();
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  for (Value bound : {length.begin, length.end})
    if (!bound.getDefiningOp() ||
        failed(getBackwardSlice(bound, &length.ops, options)))
      return std::nullopt;
  auto isScalar = [](Operation *op) {
    return isPure(op) && op->getNumRegions() == 0 &&
           !isa<SimtDialect>(op->getDialect()) &&
           isa<ir::KernelOp>(op->getParentOp());
  };
  // Another row's team could change its length before this block has read it.
  auto readsUpdated = [](Operation *op) {
    auto gather = dyn_cast<ir::GatherOp>(op);
    return gather && llvm::any_of(gather.getMatrix().getUsers(),
                                  llvm::IsaPred<GlobalStoreOp>);
  };
  if (!llvm::all_of(length.ops, isScalar) ||
      llvm::any_of(length.ops, readsUpdated) ||
      llvm::none_of(length.ops, llvm::IsaPred<ir::GatherOp>))
    return std::nullopt;
  return length;
}

Expr Length::inRow(Expr row) const {
  Emitter &e = row.getEmitter();
  IRMapping mapping;
  for (Operation *op : ops) {
    if (isa<ir::RowIndexOp>(op))
      mapping.map(op->getResult(0), Value(row));
    else
      e.clone(*op, mapping);
  }
  return e(mapping.lookup(end)) - e(mapping.lookup(begin));
}

/// Gives the block's number in its team, the team's size and its row. One warp
/// works them out, with a row to a lane.
static Exprs shareByLength(const Thread &thread, const Length &length,
                           Expr number, Expr spare, Expr rows) {
  Emitter &e = number.getEmitter();
  auto unitsOf = [&](Expr row) {
    Expr units = length.inRow(row) / kUnitColumns;
    return select((row < rows) & (units >= kLeastSharedUnits), units, 0);
  };
  Variable sum(e.i32(0));
  e.loop(thread.lane(), rows, thread.lanes,
         [&](Expr row) { sum.set(sum.get() + unitsOf(row)); });
  Expr total = max(thread.warpReduce(Combiner::Add, sum.get()), 1);

  // The teams take consecutive blocks, in the order of their rows. The state is
  // the three results, the next row to look at, and the blocks that the earlier
  // rows take. A block that no team takes gets the row `rows`.
  Exprs found = e.loopWhile(
      {e.i32(0), e.i32(1), rows, e.i32(0), e.i32(0)},
      [&](const Exprs &state) {
        return (state[3] < rows) & (state[4] <= number);
      },
      [&](const Exprs &state) -> Exprs {
        Expr firstRow = state[3], row = firstRow + thread.lane(),
             units = unitsOf(row);
        Expr extra = min(units * spare / total, units / kLeastUnitsPerBlock);
        Expr blocks = select(row < rows, min(extra + 1, kMaxGridTeam), 0);
        Expr end = state[4] + thread.warpScan(blocks);
        Expr earlier = popCount(thread.ballot(end <= number));
        Expr lane = min(earlier, thread.lanes - 1);
        return {number - thread.readLane(end - blocks, lane),
                thread.readLane(blocks, lane),
                select(earlier < thread.lanes, firstRow + earlier, rows),
                firstRow + thread.lanes,
                thread.readLane(end, e.i32(thread.lanes - 1))};
      });
  found.truncate(3);
  return found;
}

namespace {
struct AssignBlocksPass : simt::impl::AssignBlocksPassBase<AssignBlocksPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireConverted(kernel)))
      return signalPassFailure();
    // A CPU's threads are given their rows by the runtime.
    ir::ScheduleAttr schedule = kernel.getScheduleAttr();
    if (!schedule.getGrid() || schedule.getCpu() ||
        !kernel.getOps<AssignOp>().empty())
      return;

    std::optional<Length> length;
    kernel.walk([&](StreamOp stream) {
      if (!length)
        length = Length::of(stream);
    });

    Emitter e(kernel);
    e.setInsertionPointToStart(kernel.getBody());
    Expr number = e.emit<GridBlockOp>(), all = e.emit<GridBlocksOp>(),
         rows = e.emit<LaunchRowsOp>();
    auto equally = [&]() -> Exprs {
      Expr blocks = all / rows, row = number / blocks;
      return {number - row * blocks, blocks, row};
    };
    auto byLength = [&] {
      Team team(e);
      Array found = team.allocate(3, e.getI32Type());
      team.step([&](const Thread &thread) {
        e.when(thread.uniformWarp() == 0, [&] {
          Exprs own = shareByLength(thread, *length, number,
                                    min(all - rows, kMostSpareBlocks), rows);
          e.when(thread.id == 0, [&] {
            for (auto [i, value] : llvm::enumerate(own))
              found.store(static_cast<int64_t>(i), value);
          });
        });
      });
      return Exprs{found[0], found[1], found[2]};
    };
    Exprs place = e.choose(length ? all > rows : e.boolean(false), byLength,
                           equally, Likely::Then);
    AssignOp::create(e, place[0], place[1], place[2]);
  }
};
} // namespace
