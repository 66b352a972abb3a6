#include "Describe.h"

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/PlannedSize.h"
#include "topk/Support/Spelling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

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

static Parameter::Role getRole(Value matrix) {
  if (llvm::none_of(matrix.getUsers(),
                    llvm::IsaPred<ir::StoreOp, ir::WriteOp, ir::NoteOp,
                                  ir::SinkOp, ir::GroupOp>))
    return Parameter::Role::Input;
  return llvm::any_of(matrix.getUsers(),
                      llvm::IsaPred<ir::LoadOp, ir::GatherOp>)
             ? Parameter::Role::InOut
             : Parameter::Role::Output;
}

static Parameter getParameter(Value argument, ir::ParameterAttr declared) {
  auto matrix = dyn_cast<ir::MatrixType>(argument.getType());
  if (!matrix)
    return {.name = declared.getName().str(),
            .type = getElementType(argument.getType())};
  return {.name = declared.getName().str(),
          .type = getElementType(matrix.getDeclaredType()),
          .role = getRole(argument),
          .strided = matrix.getStrided(),
          .rows = getExtent(declared.getRows()),
          .columns = getExtent(declared.getColumns()),
          .optional = declared.getOptional()};
}

/// Whether `set` is a view of a row of `matrix`.
static bool isRowOf(Value matrix, Value set) {
  auto load = ir::getBaseSet(set).getDefiningOp<ir::LoadOp>();
  return load && load.getMatrix() == matrix;
}

/// Calls `visit` on the ops that a reader of a row runs for each entry.
static void walkEntryOps(Operation *reader,
                         function_ref<void(Operation *)> visit) {
  reader->walk(visit);
  for (Value set = reader->getOperand(0); ir::isView(set);
       set = ir::getParentSet(set))
    set.getDefiningOp()->walk(visit);
}

/// Whether the selection's pass over the row needs about as few registers as
/// one that only compares scores.
static bool isLight(Operation *selection) {
  constexpr int kMostOps = 12;
  int cost = 0;
  walkEntryOps(selection, [&](Operation *op) {
    if (!op->hasTrait<OpTrait::ConstantLike>())
      cost += isa<ir::GatherOp>(op) ? kMostOps : 1;
  });
  return cost <= kMostOps;
}

/// The matrices and the searched tables that it reads for each entry.
static size_t countOtherInputs(Operation *reader) {
  DenseSet<Value> inputs;
  walkEntryOps(reader, [&](Operation *op) {
    if (auto gather = dyn_cast<ir::GatherOp>(op))
      inputs.insert(gather.getMatrix());
    if (auto find = dyn_cast<ir::FindOp>(op))
      inputs.insert(find.getTable());
  });
  return inputs.size();
}

/// A plan for groups has no room for buffers, so a program that needs any is
/// planned like the rest.
static void describeGroups(ir::KernelOp kernel, Value matrix,
                           Signature &signature) {
  ir::GroupOp found;
  WalkResult result = kernel.walk([&](Operation *op) {
    if (auto group = dyn_cast<ir::GroupOp>(op);
        group && isRowOf(matrix, group.getSource()))
      found = group;
    return WalkResult(failure(isa<ir::SelectionOpInterface, ir::CompactOp,
                                  ir::RunningTotalOp, ir::SortOp>(op)));
  });
  if (!found || result.wasInterrupted())
    return;
  signature.groupBins = static_cast<int32_t>(found.getBins());
  signature.groupBlock = static_cast<int32_t>(
      std::clamp<int64_t>(getConstantIntValue(found.getBlockSize()).value_or(1),
                          1, ir::kMaxGroupBlock));
}

static void describeWork(ir::KernelOp kernel, Value matrix,
                         Signature &signature) {
  SmallVector<Operation *> readers;
  signature.sorts = false;
  kernel.walk([&](Operation *op) {
    signature.sorts |= isa<ir::SortOp>(op);
    bool isSelection = isa<ir::SelectionOpInterface>(op);
    if (isSelection)
      signature.fixedK =
          std::max(signature.fixedK, ir::getFixedSize(op).value_or(0));
    if (!isSelection &&
        !isa<ir::ConsumerOpInterface, ir::EstimateOp, ir::FirstOp,
             ir::SegmentsOp, ir::SumOp, ir::RunningTotalOp, ir::GroupOp>(op))
      return;
    Value set = op->getOperand(0);
    if (!isRowOf(matrix, set) || (isa<ir::CountOp>(op) && ir::isDense(set)))
      return;
    readers.push_back(op);
    signature.needsRegisters |= countOtherInputs(op) > 2;
    if (isSelection)
      (ir::hasPlannedSize(op) ? signature.estimates
                              : signature.selectsAnySize) = true;
  });
  // An estimate reads its set's root, whatever lies between.
  kernel.walk([&](ir::EstimateOp estimate) {
    signature.estimates |=
        isRowOf(matrix, ir::getLineage(estimate.getSource()).back());
  });
  signature.onlySelects = signature.estimates && readers.size() == 1 &&
                          isa<ir::SelectionOpInterface>(readers[0]) &&
                          isLight(readers[0]);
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
  describeWork(kernel, first, signature);
  describeGroups(kernel, first, signature);
  signature.fixedEntries = ir::countFixedEntries(kernel);
  return signature;
}
