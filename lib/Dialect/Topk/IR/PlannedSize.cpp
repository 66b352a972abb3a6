#include "topk/Dialect/Topk/IR/PlannedSize.h"

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Support/Formula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

std::optional<int32_t> ir::getFixedSize(Operation *selection) {
  std::optional<int32_t> size;
  if (auto ranking = dyn_cast<RankingOp>(selection))
    size = ranking.getScores().getType().getSize();
  // Canonicalisation has put the constant of a minimum on the right.
  Value n = selection->getOperand(1);
  if (auto least = n.getDefiningOp<arith::MinSIOp>())
    n = least.getRhs();
  if (APInt constant; matchPattern(n, m_ConstantInt(&constant)))
    size = std::clamp<int64_t>(constant.getSExtValue(), 1,
                               size.value_or(INT32_MAX));
  return size;
}

bool ir::hasPlannedSize(Operation *selection) {
  ArrayAttr parameters =
      selection->getParentOfType<KernelOp>().getParametersAttr();
  auto isK = [](Attribute extent) {
    auto text = dyn_cast_if_present<StringAttr>(extent);
    return text && givesK(text.str());
  };
  return getFixedSize(selection) ||
         (parameters && llvm::any_of(parameters.getAsRange<ParameterAttr>(),
                                     [&](ParameterAttr parameter) {
                                       return isK(parameter.getRows()) ||
                                              isK(parameter.getColumns());
                                     }));
}

std::optional<int32_t> ir::getFixedWidth(LoadOp load) {
  auto kernel = load->getParentOfType<KernelOp>();
  ArrayAttr parameters = kernel.getParametersAttr();
  BlockArgument first =
      *llvm::find_if(kernel.getBody()->getArguments(), [](Value argument) {
        return isa<MatrixType>(argument.getType());
      });
  if (!parameters || load.getMatrix() != first ||
      !load.getRow().getDefiningOp<RowIndexOp>() ||
      !isZeroInteger(load.getFrom()) ||
      !llvm::all_of(first.getUsers(),
                    llvm::IsaPred<LoadOp, GatherOp, RowsOp, ColumnsOp>))
    return std::nullopt;
  auto width = dyn_cast_if_present<IntegerAttr>(
      cast<ParameterAttr>(parameters[first.getArgNumber()]).getColumns());
  if (!width || getConstantIntValue(load.getTo()) < width.getInt())
    return std::nullopt;
  return width.getInt();
}

/// The entries of the set that `op` makes, if it is a root of constant size.
static std::optional<int64_t> getRootSize(Operation *op) {
  if (auto load = dyn_cast_if_present<LoadOp>(op))
    return getFixedWidth(load);
  auto range = dyn_cast_if_present<RangeOp>(op);
  return range ? getConstantIntValue(range.getN()) : std::nullopt;
}

/// Whether `op` needs no buffer, if the sets that it takes are short.
static bool worksInRegisters(Operation *op) {
  if (auto ranking = dyn_cast<RankingOp>(op))
    return matchPattern(ranking.getN(), m_Constant()) &&
           getRootSize(getBaseSet(ranking.getSource()).getDefiningOp());
  // Segments fold a row in another order than they do a range.
  if (auto segments = dyn_cast<SegmentsOp>(op))
    return foldsInAnyOrder(op) ||
           !getLineage(segments.getSource()).back().getDefiningOp<LoadOp>();
  return !op->hasTrait<RowLevel>() ||
         isa<MapOp, FilterOp, SliceOp, CountOp, ReduceOp, TabulateOp, StoreOp,
             WriteOp, NoteOp>(op);
}

int32_t ir::countFixedEntries(KernelOp kernel) {
  int64_t most = 0, tabled = 0;
  WalkResult result = kernel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (auto table = dyn_cast<TableType>(type))
        tabled += table.getSize();
    std::optional<int64_t> size = getRootSize(op);
    most = std::max(most, size.value_or(0));
    return WalkResult(success(size || worksInRegisters(op)));
  });
  // Many such rows share a block, so their tables must be small too.
  constexpr int64_t kMostTabledPerEntry = 4;
  return result.wasInterrupted() || tabled > kMostTabledPerEntry * most
             ? 0
             : static_cast<int32_t>(most);
}
