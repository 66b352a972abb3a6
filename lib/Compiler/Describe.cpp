#include "Describe.h"

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Support/Spelling.h"

using namespace mlir;
using namespace topk;

static ElementType getElementType(Type type) {
  for (auto [word, candidate] : kElementTypes)
    if (ir::getDeclaredType(type.getContext(), candidate) == type)
      return candidate;
  llvm_unreachable("the verifier allows no other type of argument");
}

static Extent getExtent(Attribute extent) {
  if (auto name = dyn_cast_if_present<StringAttr>(extent))
    return name.str();
  if (auto number = dyn_cast_if_present<IntegerAttr>(extent))
    return static_cast<int32_t>(number.getInt());
  return kAnyExtent;
}

static Parameter getParameter(Value argument, ir::ParameterAttr declared) {
  auto matrix = dyn_cast<ir::MatrixType>(argument.getType());
  if (!matrix)
    return {.name = declared.getName().str(),
            .type = getElementType(argument.getType())};
  bool written = llvm::any_of(
      argument.getUsers(),
      llvm::IsaPred<ir::StoreOp, ir::WriteOp, ir::NoteOp, ir::SinkOp>);
  return {.name = declared.getName().str(),
          .type = getElementType(matrix.getDeclaredType()),
          .role = written ? Parameter::Role::Output : Parameter::Role::Input,
          .strided = matrix.getStrided(),
          .rows = getExtent(declared.getRows()),
          .columns = getExtent(declared.getColumns())};
}

Signature topk::getSignature(ir::KernelOp kernel) {
  Signature signature{.name = kernel.getSymName().str()};
  Block::BlockArgListType arguments = kernel.getBody()->getArguments();
  for (auto [argument, declared] : llvm::zip_equal(
           arguments,
           kernel.getParametersAttr().getAsRange<ir::ParameterAttr>()))
    signature.parameters.push_back(getParameter(argument, declared));

  Value first = *llvm::find_if(arguments, [](Value argument) {
    return isa<ir::MatrixType>(argument.getType());
  });
  kernel.walk([&](ir::EstimateOp estimate) {
    Value window = ir::getLineage(estimate.getSource()).back();
    auto load = window.getDefiningOp<ir::LoadOp>();
    signature.estimates |= load && load.getMatrix() == first;
  });
  return signature;
}
