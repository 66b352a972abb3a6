#include "Describe.h"

#include "topk/Dialect/Topk/IR/Lineage.h"

using namespace mlir;
using namespace topk;

static ElementType getElementType(Type type) {
  using enum ElementType;
  bool wide = type.getIntOrFloatBitWidth() == 64;
  if (type.isInteger())
    return wide ? I64 : I32;
  if (ir::isHalf(type))
    return type.isF16() ? F16 : BF16;
  return wide ? F64 : F32;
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
          .type = getElementType(matrix.getElementType()),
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
