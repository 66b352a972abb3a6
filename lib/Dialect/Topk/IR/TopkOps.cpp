// The syntax and the verifiers of the dialect's operations.

#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

/// Refuses a value of `region` that earlier text has used. If the op then
/// failed to parse, the region would be freed with that use still pointing in.
static ParseResult refuseEscapes(OpAsmParser &parser, SMLoc loc,
                                 Region &region) {
  SmallPtrSet<Operation *, 16> inside;
  region.walk([&](Operation *op) { inside.insert(op); });
  auto escapes = [&](Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return !inside.contains(user);
    });
  };
  if (llvm::none_of(inside, escapes))
    return success();
  for (Block &block : region)
    block.dropAllDefinedValueUses();
  return parser.emitError(loc, "a value of this region is used before it");
}

ParseResult ir::parseBoundRegion(OpAsmParser &parser, Region &region) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseArgumentList(arguments, OpAsmParser::Delimiter::Paren,
                               /*allowType=*/true) ||
      parser.parseRegion(region, arguments) ||
      refuseEscapes(parser, loc, region))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  return success();
}

void ir::printBoundRegion(OpAsmPrinter &printer, Operation *, Region &region) {
  printer << '(';
  llvm::interleaveComma(region.getArguments(), printer, [&](BlockArgument arg) {
    printer.printRegionArgument(arg);
  });
  printer << ") ";
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

#define GET_OP_CLASSES
#include "topk/Dialect/Topk/IR/TopkOps.cpp.inc"

//===----------------------------------------------------------------------===//
// Entry regions
//===----------------------------------------------------------------------===//

Block *ir::createEntryBlock(OpBuilder &builder, Region &region,
                            Type scoreType) {
  Location loc = region.getLoc();
  return builder.createBlock(&region, {}, {scoreType, builder.getI32Type()},
                             {loc, loc});
}

SmallVector<Value> ir::inlineEntryRegion(OpBuilder &builder, Region &region,
                                         Value score, Value index) {
  IRMapping mapping;
  mapping.map(region.getArguments(), ArrayRef{score, index});
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(
      region.front().getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

static bool hasEntryRegion(Operation *op) {
  return isa<MapOp, FilterOp, SelectionOpInterface, HistogramOp, SegmentsOp,
             RunningTotalOp, SinkOp, SortOp, GroupOp, NthOp, AppendLowestOp,
             ArrangeOp>(op);
}

LogicalResult ir::verifyRowLevel(Operation *op) {
  for (Operation *parent = op->getParentOp(); parent;
       parent = parent->getParentOp()) {
    if (isa<KernelOp>(parent))
      return success();
    if (hasEntryRegion(parent))
      return op->emitOpError("acts on the whole row, so it cannot depend on "
                             "one entry")
                 .attachNote(parent->getLoc())
             << "it is in this op's entry region";
  }
  return op->emitOpError("must be in a kernel");
}

LogicalResult YieldOp::verify() {
  Operation *parent = (*this)->getParentOp();
  if (!hasEntryRegion(parent) && !isa<FusedOp>(parent))
    return emitOpError("must end an entry region");
  return success();
}

/// Checks what all entry regions have in common, and returns the yielded types.
static FailureOr<TypeRange> verifyBody(Operation *op) {
  Block &body = op->getRegion(0).front();
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (!yield)
    return op->emitOpError("region must end in 'topk.yield'");
  for (Operation &nested : body)
    if (!isMemoryEffectFree(&nested))
      return nested.emitOpError("has effects, but an entry region may be "
                                "evaluated any number of times");
  return TypeRange(yield.getValues().getTypes());
}

static FailureOr<TypeRange> verifyEntryRegion(Operation *op, Type scoreType) {
  Block &body = op->getRegion(0).front();
  if (body.getNumArguments() != 2 ||
      body.getArgument(0).getType() != scoreType ||
      !body.getArgument(1).getType().isSignlessInteger(32))
    return op->emitOpError("region must take a score of type ")
           << scoreType << " and an 'i32' index";
  return verifyBody(op);
}

static LogicalResult requireYields(Operation *op, FailureOr<TypeRange> yielded,
                                   TypeRange expected) {
  if (failed(yielded))
    return failure();
  if (*yielded != expected)
    return op->emitOpError("region must yield ") << expected;
  return success();
}

static LogicalResult verifyYields(Operation *op, Type scoreType,
                                  TypeRange expected) {
  return requireYields(op, verifyEntryRegion(op, scoreType), expected);
}

static LogicalResult verifyYieldsInteger(Operation *op, Type scoreType,
                                         ArrayRef<int> widths, StringRef what) {
  FailureOr<TypeRange> yielded = verifyEntryRegion(op, scoreType);
  if (failed(yielded))
    return failure();
  if (yielded->size() != 1 || llvm::none_of(widths, [&](int width) {
        return yielded->front().isSignlessInteger(width);
      }))
    return op->emitOpError("region must yield a ")
           << what << " of " << widths << " bits";
  return success();
}

static LogicalResult verifyYieldsKey(Operation *op, Type scoreType) {
  return verifyYieldsInteger(op, scoreType, {16, 32, 64, 128}, "key");
}

static LogicalResult verifyYieldsRank(Operation *op, Type scoreType) {
  return verifyYieldsInteger(op, scoreType, {64, 128, 256}, "rank");
}

//===----------------------------------------------------------------------===//
// Sets
//===----------------------------------------------------------------------===//

LogicalResult SegmentsOp::verify() {
  if (getSize().has_value() == static_cast<bool>(getDynamicSize()))
    return emitOpError("needs one size, either constant or dynamic");
  return success();
}

LogicalResult SegmentsOp::verifyRegions() {
  Type score = getType().getScoreType();
  if (getRegion().getArgumentTypes() != TypeRange{score, score})
    return emitOpError("region must take two scores of type ") << score;
  return requireYields(*this, verifyBody(*this), score);
}

LogicalResult MapOp::verifyRegions() {
  return verifyYields(*this, getSource().getType().getScoreType(),
                      getType().getScoreType());
}

LogicalResult FilterOp::verifyRegions() {
  return verifyYields(*this, getType().getScoreType(),
                      IntegerType::get(getContext(), 1));
}

LogicalResult BestOp::verifyRegions() {
  return verifyYieldsKey(*this, getType().getScoreType());
}

LogicalResult KthOp::verifyRegions() {
  return verifyYieldsInteger(*this, getSource().getType().getScoreType(),
                             {16, 32, 64}, "key");
}

LogicalResult RunningTotalOp::verifyRegions() {
  FailureOr<TypeRange> yielded =
      verifyEntryRegion(*this, getSource().getType().getScoreType());
  if (failed(yielded))
    return failure();
  auto isKey = [&](int width) {
    return (*yielded)[0].isSignlessInteger(width);
  };
  if (yielded->size() != 2 || llvm::none_of(ArrayRef{16, 32, 64}, isKey) ||
      !(*yielded)[1].isSignlessInteger(32))
    return emitOpError("region must yield a key of 16, 32 or 64 bits, and an "
                       "'i32' weight");
  return success();
}

static LogicalResult verifySearch(Operation *op, Value set) {
  if (!set.getDefiningOp<RunningTotalOp>())
    return op->emitOpError("needs the result of a 'topk.running_total'");
  return success();
}

LogicalResult ReachOp::verify() { return verifySearch(*this, getSource()); }

LogicalResult PrefixOp::verify() { return verifySearch(*this, getSource()); }

LogicalResult RefillOp::verify() {
  if (!isCompacted(getFirst()))
    return emitOpError("needs the result of a 'topk.compact' to refill");
  return success();
}

LogicalResult EstimateOp::verify() {
  if (!isa<FloatType>(getSource().getType().getScoreType()))
    return emitOpError("needs floating-point scores");
  return success();
}

LogicalResult HistogramOp::verifyRegions() {
  SmallVector<Type> expected{IntegerType::get(getContext(), 32)};
  if (getBody()->back().getNumOperands() > 1)
    expected.push_back(getType().getTotalType());
  return verifyYields(*this, getSource().getType().getScoreType(), expected);
}

LogicalResult RankingOp::verifyRegions() {
  if (getScores().getType().getSize() > kMaxRanked)
    return emitOpError("ranks at most ") << kMaxRanked << " entries";
  return verifyYieldsKey(*this, getSource().getType().getScoreType());
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

static Type getElementType(Value matrix) {
  return cast<MatrixType>(matrix.getType()).getElementType();
}

/// Checks `operands`, which are some outputs and then the padding of each.
static LogicalResult verifyPadded(Operation *op, OperandRange operands) {
  size_t outputs = operands.size() / 2;
  if (operands.empty() || operands.size() != 2 * outputs)
    return op->emitOpError("needs one or more outputs, each with its padding");
  for (auto [output, padding] :
       llvm::zip(operands, operands.drop_front(outputs)))
    if (padding.getType() != getElementType(output))
      return op->emitOpError("cannot pad an output of ")
             << getElementType(output) << " with " << padding.getType();
  return success();
}

LogicalResult SinkOp::verify() { return verifyPadded(*this, getOperands()); }

LogicalResult SinkOp::verifyRegions() {
  return verifyYields(*this, getType().getScoreType(), getPadding().getTypes());
}

LogicalResult SortOp::verifyRegions() {
  return verifyYieldsKey(*this, getSource().getType().getScoreType());
}

LogicalResult ExpandOp::verify() {
  if (getFactor().has_value() == static_cast<bool>(getDynamicFactor()))
    return emitOpError("needs one factor, either constant or dynamic");
  return success();
}

LogicalResult GroupOp::verify() {
  if (failed(verifyPadded(*this, getOperands().drop_front(2))))
    return failure();
  if (getHeads() > getOutputs().size())
    return emitOpError("has more heads than outputs");
  if (!getStarts().getType().getElementType().isSignlessInteger(32) ||
      getBins() < 1 || getBins() > kMaxGroupBins)
    return emitOpError("needs a table of 'i32' for 1 to ")
           << kMaxGroupBins << " bins and their end";
  // A program can break these two rules, so they are in its author's terms.
  llvm::SmallDenseSet<Value> seen;
  for (Value output : getOutputs()) {
    if (!seen.insert(output).second)
      return emitError("this writes groups to one matrix twice");
    for (Operation *user : output.getUsers())
      if (isa<LoadOp, GatherOp>(user))
        return emitError("this writes groups to a matrix that the program "
                         "reads; write them to a second matrix")
                   .attachNote(user->getLoc())
               << "the matrix is read here";
  }
  return success();
}

LogicalResult GroupOp::verifyRegions() {
  SmallVector<Type> expected{IntegerType::get(getContext(), 32)};
  llvm::append_range(expected, getPadding().getTypes());
  return verifyYields(*this, getSource().getType().getScoreType(), expected);
}

LogicalResult NoteOp::verify() {
  if (!getTrace().getType().getDeclaredType().isSignlessInteger(32))
    return emitOpError("needs a trace of 'i32'");
  return success();
}

//===----------------------------------------------------------------------===//
// Internal operations
//===----------------------------------------------------------------------===//

static LogicalResult verifyCompacted(Operation *op, Value set) {
  if (!isCompacted(set))
    return op->emitOpError("needs the result of a 'topk.compact'");
  return success();
}

LogicalResult ResidentOp::verify() {
  return verifyCompacted(*this, getSource());
}

/// A set that is ranked directly is compacted, or has nothing to do with a
/// buffer and ranks by a key and its own index.
static LogicalResult verifyRankable(Operation *op, Value set, Value buffer) {
  Block &body = op->getRegion(0).front();
  auto rank = body.empty() || body.back().getNumOperands() != 1
                  ? nullptr
                  : body.back().getOperand(0).getDefiningOp<RankOp>();
  bool isByKey = rank && body.getNumArguments() == 2 &&
                 rank.getIndex() == body.getArgument(1);
  return isByKey && !isCompacted(getBaseSet(set)) ? success()
                                                  : verifyCompacted(op, buffer);
}

LogicalResult NthOp::verifyRegions() {
  if (failed(verifyRankable(*this, getSource(), getSource())))
    return failure();
  return verifyYields(*this, getSource().getType().getScoreType(), getType());
}

LogicalResult AppendLowestOp::verifyRegions() {
  if (failed(verifyRankable(*this, getSource(), getSource())))
    return failure();
  return verifyYieldsRank(*this, getSource().getType().getScoreType());
}

LogicalResult ArrangeOp::verifyRegions() {
  if (failed(verifyRankable(*this, getSource(), getBaseSet(getSource()))))
    return failure();
  return verifyYieldsRank(*this, getSource().getType().getScoreType());
}

static LogicalResult verifyLast(Operation *op) {
  if (!endsKernel(op))
    return op->emitOpError("must be the last thing that the kernel does");
  return success();
}

LogicalResult IfFitsOp::verify() {
  for (Region *region : getRegions())
    if (region->getArgumentTypes() != TypeRange(getSource().getType()))
      return emitOpError("regions must take the set as their one argument");
  return failure(failed(verifyLast(*this)) ||
                 failed(verifyCompacted(*this, getSource())));
}

LogicalResult AloneOp::verify() { return verifyLast(*this); }

Value FusedOp::getOutput(Operation *consumer) {
  return isa<AppendOp, DraftOp, StoreOp>(consumer) ? consumer->getOperand(1)
                                                   : Value();
}

/// Whether `set` is `source`, or only views separate them.
static bool isViewOf(Value set, Value source) {
  // Dominance is not verified yet, so views may form a cycle.
  llvm::SmallDenseSet<Value> seen;
  while (set != source && isView(set) && seen.insert(set).second)
    set = getParentSet(set);
  return set == source;
}

LogicalResult FusedOp::verifyRegions() {
  Block *body = getBody();
  auto isInside = [&](Value value) { return value.getParentBlock() == body; };
  auto yield = body->empty() ? nullptr : dyn_cast<YieldOp>(body->back());
  if (!yield || yield.getValues().getTypes() != getResultTypes() ||
      !llvm::all_of(yield.getValues(), isInside))
    return emitOpError("must yield its results from its consumers");

  llvm::SmallDenseSet<Value> outputs;
  for (Operation &op : body->without_terminator()) {
    auto consumer = dyn_cast<ConsumerOpInterface>(op);
    if (!consumer || !isViewOf(consumer.getSource(), getSource()))
      return op.emitOpError("is not a consumer of the fused set or of a view");
    if (Value output = getOutput(&op); output && !outputs.insert(output).second)
      return op.emitOpError("writes the same output as another in its sweep");
    if (!llvm::all_of(op.getUsers(),
                      [&](Operation *user) { return user == yield; }))
      return op.emitOpError("has no result until its sweep has ended");
  }
  return success();
}
