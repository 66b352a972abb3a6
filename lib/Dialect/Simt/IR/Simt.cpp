// The simt dialect, its verifiers, and the accesses that its ops make.

#include "topk/Dialect/Simt/IR/Simt.h"

#include "topk/Dialect/Topk/IR/Likelihood.h"
#include "topk/Support/KernelABI.h"
#include "topk/Support/Target.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

// The generated code uses these.
using ir::parseBoundRegion; // NOLINT(misc-unused-using-decls)
using ir::printBoundRegion; // NOLINT(misc-unused-using-decls)

static ParseResult parseCounterType(OpAsmParser &parser, Type &type) {
  type =
      ArrayType::get(parser.getContext(), 1, parser.getBuilder().getI32Type());
  return parser.parseOptionalColon() ? success() : parser.parseType(type);
}

static void printCounterType(OpAsmPrinter &printer, Operation *,
                             ArrayType type) {
  if (!type.isShared())
    printer << " : " << Type(type);
}

#include "topk/Dialect/Simt/IR/SimtDialect.cpp.inc"
#include "topk/Dialect/Simt/IR/SimtEnums.cpp.inc"
#include "topk/Dialect/Simt/IR/SimtInterfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "topk/Dialect/Simt/IR/SimtTypes.cpp.inc"
#define GET_OP_CLASSES
#include "topk/Dialect/Simt/IR/SimtOps.cpp.inc"

void SimtDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "topk/Dialect/Simt/IR/SimtTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "topk/Dialect/Simt/IR/SimtOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Who runs what
//===----------------------------------------------------------------------===//

ir::ScheduleAttr simt::getSchedule(Operation *op) {
  auto kernel = dyn_cast<ir::KernelOp>(op);
  if (!kernel)
    kernel = op->getParentOfType<ir::KernelOp>();
  return kernel ? kernel.getScheduleAttr() : nullptr;
}

LogicalResult simt::requireSchedule(ir::KernelOp kernel) {
  ir::ScheduleAttr schedule = kernel.getScheduleAttr();
  if (!schedule || (!schedule.getCpu() && !kernel.getTargetAttr()))
    return kernel.emitOpError(
        "needs a schedule and a target; run 'topk-set-schedule' first");
  return success();
}

bool simt::isLegalInSimt(Operation *op) {
  return !op->hasTrait<ir::RowLevel>() ||
         isa<ir::MapOp, ir::FilterOp, ir::SliceOp, ir::RangeOp, ir::SegmentsOp,
             ir::SearchOp, ir::SinkOp, ir::SortOp, ir::ExpandOp, ir::CommitOp,
             ir::NoteOp>(op);
}

LogicalResult simt::requireConverted(ir::KernelOp kernel) {
  if (failed(requireSchedule(kernel)))
    return failure();
  WalkResult result = kernel.walk([](Operation *op) -> WalkResult {
    if (!isLegalInSimt(op))
      return op->emitOpError(
          "must be lowered first; run 'convert-topk-to-simt'");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult simt::requireExpanded(ir::KernelOp kernel) {
  return failure(
      failed(requireAbsent<ir::SinkOp>(kernel, "simt-expand-sinks")) ||
      failed(requireAbsent<SweepOp, CachedOp>(kernel,
                                              "simt-materialize-buffers")) ||
      failed(requireAbsent<ReduceOp, CountClusterOp, ScanOp, RankEachOp,
                           RankLowestOp, SortOp, SortInPlaceOp>(
          kernel, "simt-expand-collectives")) ||
      failed(requireAbsent<ir::NoteOp, TraceReadOp, TraceBufferOp>(
          kernel, "simt-expand-trace")) ||
      failed(requireAbsent<InRunOp>(kernel, "simt-expand-runs")) ||
      failed(requireAbsent<StreamOp>(kernel, "simt-expand-streams")) ||
      failed(requireAbsent<SimdLoopOp>(kernel, "simt-vectorize")) ||
      failed(requireAbsent<AppendOp>(kernel, "simt-expand-appends")) ||
      failed(requireAbsent<ir::ElementOp, ir::FindOp, MayFindOp>(
          kernel, "simt-expand-tables")));
}

LogicalResult simt::requireAllocated(ir::KernelOp kernel) {
  if (failed(requireSchedule(kernel)) || failed(requireExpanded(kernel)))
    return failure();
  WalkResult result = kernel.walk([](AllocOp op) -> WalkResult {
    if (!op.getOffset())
      return op.emitOpError("needs an offset; run 'simt-allocate-")
             << (op.getType().isShared() ? "shared" : "workspace") << "' first";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

WorkspaceSize simt::getWorkspaceSize(ir::KernelOp kernel) {
  // A grid's barrier takes the start.
  WorkspaceSize size{
      kernel.getScheduleAttr().getGrid() ? WorkspaceSize::kAlignment : 0};
  kernel.walk([&](AllocOp op) {
    ArrayType type = op.getType();
    if (type.isShared() || !op.getOffset())
      return;
    auto end = static_cast<int32_t>(*op.getOffset() + type.getBytes());
    if (type.getMemory() == Memory::Slots)
      size.slotBytes = std::max(size.slotBytes, end);
    else
      size.bytes = std::max<int32_t>(
          size.bytes, llvm::alignTo(end, WorkspaceSize::kAlignment));
  });
  return size;
}

int simt::getSharedLimit(ir::KernelOp kernel) {
  return kernel.getScheduleAttr().getCpu()
             ? kCpuSharedBytes
             : kernel.getTargetAttr().getSharedBytes();
}

int simt::countResidentBlocks(ir::KernelOp kernel, int64_t sharedBytes) {
  // The driver takes this much more for each block.
  constexpr int64_t kReserved = 1024;
  return static_cast<int>(
      std::min<int64_t>((getSharedLimit(kernel) + kReserved) /
                            (sharedBytes + kReserved),
                        kernel.getScheduleAttr().getResidentBlocks()));
}

bool simt::isDistributed(Block *block) {
  Operation *op = block->getParentOp();
  ir::ScheduleAttr schedule = getSchedule(op);
  while (op && !isa<LeaderOp, EachBlockOp>(op))
    op = op->getParentOp();
  return !op && schedule && (schedule.getCluster() || schedule.getGrid());
}

bool simt::isLikely(Block *block) {
  return ir::isLikelyArm(block) ||
         isa<LeaderOp, EachBlockOp>(block->getParentOp());
}

Block *simt::getLikelyScope(Block *block) {
  while (isLikely(block) && !ir::hasLikelyTwin(block))
    block = block->getParentOp()->getBlock();
  return block;
}

bool simt::isHot(Block *block) {
  while (isLikely(block))
    block = block->getParentOp()->getBlock();
  return isa<ir::KernelOp>(block->getParentOp());
}

bool simt::touchesGlobalMemory(Operation *op) {
  WalkResult result = op->walk([](AccessOpInterface access) {
    auto array = dyn_cast<ArrayType>(access.getAccess().memory.getType());
    return WalkResult(success(array && array.isShared()));
  });
  return result.wasInterrupted();
}

bool simt::isStep(Operation *op) {
  return isa<StepOp, SweepOp, StreamOp, RankEachOp, RankLowestOp, SortOp,
             SortInPlaceOp>(op);
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

LogicalResult ArrayType::verify(function_ref<InFlightDiagnostic()> emitError,
                                int64_t size, Type, Memory) {
  if (size < 1 || size > INT32_MAX)
    return emitError() << "an array's size must be a positive 'i32'";
  return success();
}

LogicalResult simt::verifyCollective(Operation *op) {
  for (Operation *parent = op->getParentOp(); parent;
       parent = parent->getParentOp())
    if (isStep(parent) || isa<AppendOp>(parent))
      return op->emitOpError(
          "needs the whole block, so it cannot be in a step");
  return ir::verifyRowLevel(op);
}

static LogicalResult verifySignature(Region &region, TypeRange arguments,
                                     TypeRange results) {
  Operation *op = region.getParentOp();
  if (region.getArgumentTypes() != arguments)
    return op->emitOpError("region must take ") << arguments;
  Block &body = region.front();
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (!yield || yield.getValues().getTypes() != results)
    return op->emitOpError("region must yield (") << results << ")";
  return success();
}

LogicalResult StepOp::verifyRegions() {
  for (Type type : getResultTypes())
    if (!type.isIntOrFloat())
      return emitOpError("can yield only scalars, not ") << type;
  return verifySignature(getRegion(), IntegerType::get(getContext(), 32),
                         getResultTypes());
}

LogicalResult SimdLoopOp::verifyRegions() {
  if (!(*this)->getParentOfType<StepOp>() &&
      !(*this)->getParentOfType<SweepOp>() &&
      !(*this)->getParentOfType<StreamOp>())
    return emitOpError("is one thread's, so it must be in a step");
  return verifySignature(getRegion(), getBegin().getType(), {});
}

static LogicalResult verifySimdAccess(Operation *op, Type memory, Value row,
                                      VectorType values) {
  auto matrix = dyn_cast<ir::MatrixType>(memory);
  if (bool(matrix) != bool(row))
    return op->emitOpError("needs a row for a matrix, and none for an array");
  if (matrix && matrix.getStrided())
    return op->emitOpError("needs a matrix whose columns are adjacent");
  Type element = matrix ? matrix.getStoredType()
                        : cast<ArrayType>(memory).getElementType();
  if (values.getElementType() != element)
    return op->emitOpError("needs a vector of ") << element;
  return success();
}

LogicalResult SimdLoadOp::verify() {
  return verifySimdAccess(*this, getMemory().getType(), getRow(), getType());
}

LogicalResult SimdStoreOp::verify() {
  return verifySimdAccess(*this, getMemory().getType(), getRow(),
                          getValue().getType());
}

LogicalResult InRunOp::verify() {
  if (getPlace() >= getLength())
    return emitOpError("needs a place below the run's length");
  return success();
}

LogicalResult MayFindOp::verify() {
  if (!getTable().getType().getElementType().isInteger(32))
    return emitOpError("needs a table of 'i32'");
  return success();
}

LogicalResult SweepOp::verifyRegions() {
  Type score = getSource().getType().getScoreType();
  Type index = IntegerType::get(getContext(), 32);
  return verifySignature(getRegion(), {score, index}, {});
}

int simt::getVectorWidth(ir::ScheduleAttr schedule, ir::MatrixType matrix) {
  if (matrix.getStrided() || schedule.getThreads() < kWarpSize)
    return 1;
  return kVectorBytes * 8 / static_cast<int>(matrix.getElementWidth());
}

int simt::getLoadsPerBatch(ir::ScheduleAttr schedule, ir::MatrixType matrix) {
  int width = getVectorWidth(schedule, matrix);
  return std::min(schedule.getLoads() * (width == 1 ? 4 : 1), 32 / width);
}

/// Checks that `held` is nothing, or the words of one batch and of one edge.
static LogicalResult verifyHeld(Operation *op, ir::MatrixType matrix,
                                ValueRange held) {
  if (held.empty())
    return success();
  ir::ScheduleAttr schedule = getSchedule(op);
  if (!schedule || !schedule.getRegisters())
    return op->emitOpError(
        "holds registers, which its schedule does not ask for");
  bool strided = matrix.getStrided();
  size_t words = (getLoadsPerBatch(schedule, matrix) + 1) *
                 (strided ? 1 : kVectorBytes / 4);
  unsigned width = strided ? matrix.getElementWidth() : 32;
  if (held.size() != words || !llvm::all_of(held.getTypes(), [&](Type type) {
        return type.isInteger(width);
      }))
    return op->emitOpError("must hold ")
           << words << " words of " << width << " bits";
  return success();
}

LogicalResult StreamOp::verifyRegions() {
  if (failed(verifyHeld(*this, getMatrix().getType(), getHeld())))
    return failure();
  Builder builder(getContext());
  SmallVector<Type> entry{getMatrix().getType().getElementType(),
                          builder.getI32Type()};
  if (failed(verifySignature(getPredicate(), entry, builder.getI1Type())))
    return failure();
  if (!llvm::all_of(getPredicate().front(),
                    [](Operation &op) { return isMemoryEffectFree(&op); }))
    return emitOpError("predicate must have no effects");
  return verifySignature(getAction(), entry, {});
}

static LogicalResult verifyOneBlock(Operation *region) {
  WalkResult result = region->walk([&](Operation *op) -> WalkResult {
    auto barrier = dyn_cast<BarrierOp>(op);
    auto access = dyn_cast<AccessOpInterface>(op);
    if ((barrier && barrier.getScope() == Scope::Team) ||
        (access && access.getAccess().remote))
      return op->emitOpError("involves blocks that skip '")
             << region->getName() << "'";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult LeaderOp::verifyRegions() { return verifyOneBlock(*this); }

LogicalResult EachBlockOp::verifyRegions() { return verifyOneBlock(*this); }

LogicalResult AllocOp::verify() {
  ir::ScheduleAttr schedule = getSchedule(*this);
  bool hasGrid = !schedule || schedule.getGrid();
  if (getZeroed() && (getType().getMemory() != Memory::Workspace || !hasGrid ||
                      (*this)->getParentOfType<LoopLikeOpInterface>()))
    return emitOpError(
        "can be zeroed only in a grid's workspace, outside any loop");
  return success();
}

LogicalResult LookupOp::verify() {
  if (getTable().empty())
    return emitOpError("needs a table that is not empty");
  return success();
}

LogicalResult VectorLoadOp::verify() {
  if (getMatrix().getType().getStrided())
    return emitOpError("needs a matrix whose columns are adjacent");
  return success();
}

LogicalResult WindowOp::verify() {
  return verifyHeld(*this, getMatrix().getType(), getHeld());
}

LogicalResult AppendOp::verifyRegions() {
  return verifySignature(getRegion(), IntegerType::get(getContext(), 32), {});
}

LogicalResult ReduceOp::verify() {
  if (getType().isF64() && getCombiner() != ir::Combiner::Add)
    return emitOpError("can only add floats");
  return success();
}

LogicalResult CountClusterOp::verify() {
  ir::ScheduleAttr schedule = getSchedule(*this);
  if (!isDistributed((*this)->getBlock()) || !schedule.getCluster())
    return emitOpError("needs all blocks of a cluster");
  ArrayType shares = getShares().getType();
  if (!shares.isShared() || shares.getSize() < kWarpSize)
    return emitOpError("needs a shared array with an element for each lane");
  return success();
}

LogicalResult ScanOp::verify() {
  size_t halves = getType().getTotalType().getIntOrFloatBitWidth() / 32;
  if (getHalves().size() != halves)
    return emitOpError("needs an array for each 32 bits of a total");
  return success();
}

/// Checks the regions that rank an entry and act on it, and gives their score.
static FailureOr<Type> verifyRankAndAction(Region &rank, Region &action) {
  Operation *op = rank.getParentOp();
  Type score = rank.getNumArguments() ? rank.getArgument(0).getType() : Type();
  if (!score || !score.isIntOrFloat() || score.getIntOrFloatBitWidth() < 16)
    return op->emitOpError("region must take a score and an index");
  Block &body = rank.front();
  Type type = !body.empty() && body.back().getNumOperands() == 1
                  ? body.back().getOperand(0).getType()
                  : score;
  if (!type.isSignlessInteger(64) && !type.isSignlessInteger(128) &&
      !type.isSignlessInteger(256))
    return op->emitOpError("region must yield a rank of 64, 128 or 256 bits");
  Type i32 = IntegerType::get(op->getContext(), 32);
  if (failed(verifySignature(rank, {score, i32}, type)) ||
      failed(verifySignature(action, {score, i32, i32}, {})))
    return failure();
  return score;
}

LogicalResult RankEachOp::verifyRegions() {
  FailureOr<Type> score = verifyRankAndAction(getRank(), getAction());
  if (failed(score))
    return failure();
  Type i32 = IntegerType::get(getContext(), 32);
  return verifySignature(getRead(), i32, {*score, i32});
}

LogicalResult RankLowestOp::verifyRegions() {
  Block &body = getKey().front();
  if (body.getNumArguments() == 0 || body.empty() ||
      body.back().getNumOperands() != 1)
    return emitOpError("region must take an entry, and yield its key");
  Type score = body.getArgument(0).getType(),
       key = body.back().getOperand(0).getType();
  if (!score.isIntOrFloat() || !key.isSignlessInteger() ||
      key.getIntOrFloatBitWidth() > 128)
    return emitOpError("needs a scalar score, and a key of up to 128 bits");
  if (ir::ScheduleAttr schedule = getSchedule(*this);
      schedule &&
      (schedule.getThreads() > kWarpSize || isDistributed((*this)->getBlock())))
    return emitOpError("needs a team of one warp or less");
  Builder b(getContext());
  Type i32 = b.getI32Type();
  return failure(
      failed(verifySignature(getRead(), i32, {b.getI1Type(), score, i32})) ||
      failed(verifySignature(getKey(), {score, i32}, key)) ||
      failed(verifySignature(getAction(), {score, i32, i32}, {})));
}

LogicalResult SortOp::verifyRegions() {
  FailureOr<Type> score = verifyRankAndAction(getRank(), getAction());
  if (failed(score))
    return failure();
  if (getWords().getType().getSize() * 32 < score->getIntOrFloatBitWidth() + 32)
    return emitOpError("needs an array with room for an entry");
  if (ir::ScheduleAttr schedule = getSchedule(*this);
      schedule && getWords().getType().getMemory() == Memory::Slots &&
      !schedule.getLongSorts())
    return emitOpError(
        "sorts in the workspace, which its schedule does not ask for");
  return success();
}

LogicalResult SortInPlaceOp::verifyRegions() {
  Type i32 = IntegerType::get(getContext(), 32);
  return verifySignature(getRegion(), {i32, i32}, {});
}

Type TableOp::getWordType(ir::TableType type) {
  return IntegerType::get(
      type.getContext(),
      std::max(type.getElementType().getIntOrFloatBitWidth(), 32U));
}

LogicalResult TableOp::verify() {
  ArrayType array = getWords().getType();
  if (array.getElementType() != getWordType(getType()) ||
      array.getSize() < getType().getSize())
    return emitOpError("needs an array with an ")
           << getWordType(getType()) << " for each element";
  return success();
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

using Kind = Access::Kind;

static Kind getStoreKind(bool exclusive) {
  return exclusive ? Kind::Exclusive : Kind::Write;
}

Access ClearOp::getAccess() { return {getArray(), Kind::Write}; }

Access LoadOp::getAccess() {
  return {getArray(), Kind::Read, getBlock() != nullptr};
}

Access StoreOp::getAccess() {
  return {getArray(), getStoreKind(getExclusive()), getBlock() != nullptr};
}

Access AtomicAddOp::getAccess() {
  return {getArray(), Kind::Atomic, getBlock() != nullptr};
}

Access GlobalLoadOp::getAccess() { return {getMatrix(), Kind::Read}; }

Access VectorLoadOp::getAccess() { return {getMatrix(), Kind::Read}; }

Access GlobalStoreOp::getAccess() {
  return {getMatrix(), getStoreKind(getExclusive())};
}

Access SimdLoadOp::getAccess() { return {getMemory(), Kind::Read}; }

Access SimdStoreOp::getAccess() {
  return {getMemory(), getStoreKind(getExclusive())};
}
