// The rules that concern a kernel as a whole. Those that a program in the
// language can break are put in its author's terms, with no op's name.

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"

#include "topk/Support/Formula.h"
#include "topk/Support/Target.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

static bool isScalar(Type type) {
  return isHalf(type) || type.isF32() || type.isF64() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() >= 1 &&
          type.getIntOrFloatBitWidth() <= 256);
}

static LogicalResult verifyName(Location loc, StringRef name) {
  auto isWordChar = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (name.empty() || !llvm::isAlpha(name[0]) || !all_of(name, isWordChar))
    return emitError(loc, "a name must be a letter, then letters, digits or "
                          "'_', unlike \"")
           << name << '"';
  return success();
}

static LogicalResult verifyParameter(Value argument, ParameterAttr parameter) {
  Location loc = argument.getLoc();
  for (Attribute extent : {parameter.getRows(), parameter.getColumns()}) {
    if (!extent)
      continue;
    if (!isa<MatrixType>(argument.getType()))
      return emitError(loc, "a scalar has no rows or columns");
    if (auto number = dyn_cast<IntegerAttr>(extent);
        number && number.getInt() < 0)
      return emitError(loc, "a matrix cannot have ")
             << number.getInt() << " rows or columns";
    if (auto text = dyn_cast<StringAttr>(extent);
        text && !parseFormula(text.getValue()))
      return emitError(loc, "an extent must be a name, or a formula such as "
                            "\"k * 2 + 1\" or \">= rows\", unlike ")
             << text;
  }
  if (parameter.getOptional() && !isa<MatrixType>(argument.getType()))
    return emitError(loc, "only a matrix can be optional");
  return verifyName(loc, parameter.getName());
}

static LogicalResult verifyParameters(KernelOp kernel, ArrayAttr parameters) {
  Block::BlockArgListType arguments = kernel.getBody()->getArguments();
  if (parameters.size() != arguments.size())
    return kernel.emitOpError("must name all of its arguments, or none");

  llvm::SmallDenseMap<StringAttr, Value> named;
  for (auto [argument, parameter] :
       llvm::zip(arguments, parameters.getAsRange<ParameterAttr>())) {
    if (failed(verifyParameter(argument, parameter)))
      return failure();
    auto [other, isNew] = named.try_emplace(parameter.getName(), argument);
    if (!isNew)
      return (emitError(argument.getLoc(),
                        "there is already an argument named ")
              << parameter.getName())
                 .attachNote(other->second.getLoc())
             << "it is declared here";
  }
  if (llvm::none_of(kernel.getBody()->getArgumentTypes(),
                    llvm::IsaPred<MatrixType>))
    return kernel.emitError(
        "a program needs a matrix, from which a launch takes its rows");
  return success();
}

LogicalResult KernelOp::verify() {
  if (failed(verifyName(getLoc(), getSymName())) ||
      (getParameters() && failed(verifyParameters(*this, getParametersAttr()))))
    return failure();

  for (Type type : getBody()->getArgumentTypes())
    if (!isa<MatrixType, Float32Type, Float64Type>(type) &&
        !type.isSignlessInteger(32) && !type.isSignlessInteger(64))
      return emitOpError("cannot take an argument of type ") << type;

  ScheduleAttr schedule = getScheduleAttr();
  TargetAttr target = getTargetAttr();
  if (schedule && target && schedule.getCpu())
    return emitOpError("is scheduled for a CPU, but its target is a GPU");
  if (schedule && target && schedule.getCluster() &&
      !findArchitecture(target.getSm())->hasClusters())
    return emitOpError("is scheduled for clusters, which sm_")
           << target.getSm() << " lacks";
  return success();
}

/// Whether `op` is in the lowered code of a CPU's thread.
static bool mayUseVectors(Operation *op) {
  ScheduleAttr schedule = op->getParentOfType<KernelOp>().getScheduleAttr();
  if (!schedule || !schedule.getCpu())
    return false;
  while (op && op->getName().getDialectNamespace() != "simt")
    op = op->getParentOp();
  return op != nullptr;
}

/// Checks an op from one of MLIR's own dialects.
static LogicalResult verifyScalarOp(Operation *op) {
  if (op->getName().getDialectNamespace() == "vector" && mayUseVectors(op))
    return success();
  if (!isa_and_present<arith::ArithDialect>(op->getDialect()) &&
      !isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::ConditionOp, scf::YieldOp,
           math::AbsFOp, math::FmaOp, math::CtPopOp, math::CountLeadingZerosOp,
           math::CountTrailingZerosOp>(op))
    return op->emitOpError("is not supported in a kernel");

  bool isStorage = isa<scf::SCFDialect>(op->getDialect()) ||
                   isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp,
                       arith::ExtFOp, arith::TruncFOp>(op);
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  for (Type &type : types) {
    if (auto vector = dyn_cast<VectorType>(type); vector && mayUseVectors(op))
      type = vector.getElementType();
    if (!isScalar(type))
      return op->emitOpError("can carry only scalars in a kernel, not ")
             << type;
    if (isHalf(type) && !isStorage)
      return op->emitOpError("cannot compute on ")
             << type << "; widen it to 'f32' first";
  }

  if (isa<arith::TruncFOp>(op) && isHalf(types[1]) && !types[0].isF32())
    return op->emitOpError("can narrow only 'f32' to ") << types[1];

  if (isa<arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp, arith::FPToUIOp>(
          op) &&
      llvm::any_of(types,
                   [](Type type) { return type.getIntOrFloatBitWidth() > 64; }))
    return op->emitOpError(
        "cannot convert between floats and integers of more than 64 bits");

  // Two evaluations of a region must agree to the bit.
  if (auto math = dyn_cast<arith::ArithFastMathInterface>(op))
    if (auto flags = math.getFastMathFlagsAttr();
        flags && flags.getValue() != arith::FastMathFlags::none)
      return op->emitOpError("cannot use fast-math flags in a kernel");
  return success();
}

/// Checks that a sink's output, or the trace, has no other use.
static LogicalResult verifyMatrixUses(Value matrix) {
  Operation *first = nullptr;
  auto sharesWith = [](Operation *a, Operation *b) {
    auto both = [&](auto is) { return is(a) && is(b); };
    return both(llvm::IsaPred<LoadOp, GatherOp, StoreOp, WriteOp, GroupOp>) ||
           both(llvm::IsaPred<NoteOp>);
  };
  for (Operation *user : matrix.getUsers()) {
    if (!isa<LoadOp, GatherOp, StoreOp, WriteOp, GroupOp, NoteOp, SinkOp>(user))
      continue;
    if (!first)
      first = user;
    else if (!sharesWith(first, user))
      return first
                 ->emitError("this uses a matrix that has another role: a "
                             "sink's output, or the trace, cannot be read or "
                             "written by anything else")
                 .attachNote(user->getLoc())
             << "the other use";
  }
  return success();
}

/// Whether `set` is known to hold only entries of `whole`, scores included.
static bool isSubset(Value set, Value whole) {
  // This may run on ops that are not yet verified, where a cycle is possible.
  llvm::SmallDenseSet<Value> seen;
  for (; set && seen.insert(set).second; set = getParentSet(set)) {
    if (set == whole)
      return true;
    if (set.getDefiningOp<MapOp>())
      return false;
  }
  return false;
}

/// Checks an op that says how a sink is written.
static LogicalResult verifyDeclaration(Operation *op, Value sink,
                                       StringRef what) {
  for (Operation *user : sink.getUsers()) {
    bool clashes = user != op && user->getName() == op->getName();
    bool isEarly =
        isa<AppendOp, AppendLowestOp>(user) &&
        !op->isBeforeInBlock(op->getBlock()->findAncestorOpInBlock(*user));
    if (clashes || isEarly)
      return op->emitError("a sink has one ")
             << what << ", which must come before any append";
  }
  return success();
}

static LogicalResult verifySort(SortOp sort) {
  auto sink = sort.getSink().getDefiningOp<SinkOp>();
  // A list that is too long for the chip is sorted as indices in that output.
  auto first = sink ? dyn_cast<MatrixType>(sink.getOutputs().front().getType())
                    : nullptr;
  if (!first || !first.getDeclaredType().isInteger() ||
      first.getElementWidth() < 32)
    return sort.emitError("only a sink whose first output holds integers of 32 "
                          "or 64 bits can be sorted");
  if (failed(verifyDeclaration(sort, sink, "order")))
    return failure();
  for (Operation *user : sink->getUsers()) {
    if (isa<AppendOp, AppendLowestOp>(user) &&
        !isSubset(user->getOperand(0), sort.getSource()))
      return user->emitError(
          "this adds to a sorted sink a set that is not a subset of the one "
          "that it is sorted over; a map makes a different set");
  }
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  Value trace;
  auto verifyOp = [&](Operation *op) -> LogicalResult {
    if (auto sort = dyn_cast<SortOp>(op))
      return verifySort(sort);
    if (auto expand = dyn_cast<ExpandOp>(op))
      return verifyDeclaration(expand, expand.getSink(), "expansion");
    if (auto note = dyn_cast<NoteOp>(op)) {
      if (trace && trace != note.getTrace())
        return note.emitError("this names a second trace; a program has one");
      trace = note.getTrace();
    }
    StringRef dialect = op->getName().getDialectNamespace();
    return dialect == "topk" || dialect == "simt" ? success()
                                                  : verifyScalarOp(op);
  };
  if (getBody()
          ->walk([&](Operation *op) { return WalkResult(verifyOp(op)); })
          .wasInterrupted())
    return failure();

  for (Value argument : getBody()->getArguments())
    if (isa<MatrixType>(argument.getType()) &&
        failed(verifyMatrixUses(argument)))
      return failure();
  return success();
}
