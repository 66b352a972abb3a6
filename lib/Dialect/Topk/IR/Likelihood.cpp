#include "topk/Dialect/Topk/IR/Likelihood.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

constexpr StringLiteral kLikelyAttr = "topk.likely";
constexpr std::pair<Likely, StringLiteral> kArmNames[] = {
    {Likely::Then, "then"}, {Likely::Else, "else"}, {Likely::Both, "both"}};

Likely ir::getLikely(scf::IfOp branch) {
  if (auto given = branch->getAttrOfType<StringAttr>(kLikelyAttr))
    for (auto [likely, name] : kArmNames)
      if (given == name)
        return likely;
  return Likely::Neither;
}

void ir::setLikely(scf::IfOp branch, Likely wanted) {
  branch->removeDiscardableAttr(kLikelyAttr);
  for (auto [likely, name] : kArmNames)
    if (likely == wanted)
      branch->setDiscardableAttr(kLikelyAttr,
                                 StringAttr::get(branch.getContext(), name));
}

bool ir::isLikelyArm(Block *block) {
  auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
  if (!branch)
    return false;
  bool isThen = block->getParent() == &branch.getThenRegion();
  return hasLikelyTwin(block) ||
         getLikely(branch) == (isThen ? Likely::Then : Likely::Else);
}

bool ir::hasLikelyTwin(Block *block) {
  auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
  return branch && getLikely(branch) == Likely::Both;
}
