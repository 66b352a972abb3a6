#include "topk/Dialect/Topk/IR/PlannedSize.h"

#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Support/Formula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;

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
