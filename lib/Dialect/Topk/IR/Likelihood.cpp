#include "topk/Dialect/Topk/IR/Likelihood.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

constexpr StringLiteral kLikelyAttr = "topk.likely";

Likely ir::getLikely(scf::IfOp branch) {
  auto arm = branch->getAttrOfType<StringAttr>(kLikelyAttr);
  if (arm && arm == "then")
    return Likely::Then;
  return arm && arm == "else" ? Likely::Else : Likely::Neither;
}

void ir::setLikely(scf::IfOp branch, Likely likely) {
  if (likely == Likely::Neither) {
    branch->removeDiscardableAttr(kLikelyAttr);
    return;
  }
  branch->setDiscardableAttr(
      kLikelyAttr, StringAttr::get(branch.getContext(),
                                   likely == Likely::Then ? "then" : "else"));
}

bool ir::isLikelyArm(Block *block) {
  auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
  return branch &&
         getLikely(branch) == (block->getParent() == &branch.getThenRegion()
                                   ? Likely::Then
                                   : Likely::Else);
}
