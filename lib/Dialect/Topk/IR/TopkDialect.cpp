// The dialect, its types and its attributes.

#include "topk/Dialect/Topk/IR/Topk.h"

#include "topk/Support/Target.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk::ir;

static ParseResult parseStrided(AsmParser &parser, bool &strided) {
  strided = succeeded(parser.parseOptionalComma());
  return strided ? parser.parseKeyword("strided") : success();
}

static void printStrided(AsmPrinter &printer, bool strided) {
  if (strided)
    printer << ", strided";
}

#include "topk/Dialect/Topk/IR/TopkDialect.cpp.inc"
#include "topk/Dialect/Topk/IR/TopkEnums.cpp.inc"
#include "topk/Dialect/Topk/IR/TopkInterfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "topk/Dialect/Topk/IR/TopkAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "topk/Dialect/Topk/IR/TopkTypes.cpp.inc"

void TopkDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "topk/Dialect/Topk/IR/TopkAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "topk/Dialect/Topk/IR/TopkTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "topk/Dialect/Topk/IR/TopkOps.cpp.inc"
      >();
}

Operation *TopkDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

Type topk::ir::getDeclaredType(MLIRContext *context, ElementType type) {
  unsigned width = 8 * byteSize(type);
  switch (type) {
  case ElementType::F8E4M3:
    return Float8E4M3FNType::get(context);
  case ElementType::F8E5M2:
    return Float8E5M2Type::get(context);
  case ElementType::F16:
    return Float16Type::get(context);
  case ElementType::BF16:
    return BFloat16Type::get(context);
  case ElementType::F32:
    return Float32Type::get(context);
  case ElementType::F64:
    return Float64Type::get(context);
  case ElementType::I32:
  case ElementType::I64:
    return IntegerType::get(context, width);
  default:
    return IntegerType::get(context, width,
                            isUnsigned(type) ? IntegerType::Unsigned
                                             : IntegerType::Signed);
  }
}

Type MatrixType::getElementType() const {
  Builder builder(getContext());
  Type declared = getDeclaredType();
  if (declared.isInteger())
    return builder.getIntegerType(std::max(getElementWidth(), 32U));
  if (isa<Float8E5M2Type>(declared))
    return builder.getF16Type();
  return isa<Float8E4M3FNType>(declared) ? builder.getF32Type() : declared;
}

Type MatrixType::getStoredType() const {
  if (getDeclaredType() == getElementType())
    return getDeclaredType();
  return IntegerType::get(getContext(), getElementWidth());
}

using EmitError = function_ref<InFlightDiagnostic()>;

static LogicalResult verifyBinCount(EmitError emitError, int64_t size) {
  if (size < 1 || size > kMaxBins)
    return emitError() << "a histogram has 1 to " << kMaxBins << " bins, not "
                       << size;
  return success();
}

LogicalResult BinsType::verify(EmitError emitError, int64_t size, Type) {
  return verifyBinCount(emitError, size);
}

LogicalResult SumsType::verify(EmitError emitError, int64_t size, Type) {
  return verifyBinCount(emitError, size);
}

Type topk::ir::getRankType(Type keyType) {
  unsigned width = keyType.isInteger() ? keyType.getIntOrFloatBitWidth() : 0;
  return IntegerType::get(keyType.getContext(),
                          std::clamp(2 * width, 64U, 256U));
}

LogicalResult TableType::verify(EmitError emitError, int64_t size, Type) {
  if (size < 1 || size > kMaxTableSize)
    return emitError() << "a table has 1 to " << kMaxTableSize
                       << " elements, not " << size;
  return success();
}

Type topk::ir::getIndicesType(Type tableType) {
  MLIRContext *context = tableType.getContext();
  return TableType::get(context, cast<TableType>(tableType).getSize(),
                        IntegerType::get(context, 32));
}

Type topk::ir::getSumsType(Type binsType) {
  auto bins = cast<BinsType>(binsType);
  return SumsType::get(bins.getContext(), bins.getSize(), bins.getTotalType());
}

Type topk::ir::getTotalsType(Type binsType) {
  auto bins = cast<BinsType>(binsType);
  return TableType::get(bins.getContext(), bins.getSize(), bins.getTotalType());
}

// The rules for names are the kernel's, which knows each argument's line.
LogicalResult ParameterAttr::verify(EmitError emitError, StringAttr,
                                    Attribute rows, Attribute columns, bool) {
  for (Attribute extent : {rows, columns}) {
    auto number = dyn_cast_if_present<IntegerAttr>(extent);
    if (extent && !isa<StringAttr>(extent) &&
        !(number && number.getType().isSignlessInteger(32)))
      return emitError() << "an extent is a name or a 32-bit integer";
  }
  return success();
}

LogicalResult ScheduleAttr::verify(EmitError emitError, int threads, int loads,
                                   int capacity, int sortCapacity,
                                   int residentBlocks, bool cluster,
                                   int rowsPerBlock, bool registers, bool,
                                   Method method, bool grid, bool longSorts,
                                   bool cpu) {
  if (threads < 1 || threads > 1024 || !llvm::isPowerOf2_32(threads))
    return emitError() << "threads must be a power of two from 1 to 1024";
  if (!llvm::is_contained({1, 2, 4}, loads))
    return emitError() << "loads must be 1, 2 or 4";
  if (capacity < 0 || sortCapacity < 0)
    return emitError() << "a capacity cannot be negative";
  if (residentBlocks < 1 || residentBlocks > 32)
    return emitError() << "resident_blocks must be from 1 to 32";
  if (cpu && (threads != 1 || rowsPerBlock != 1 || cluster))
    return emitError() << "a CPU's block is one thread with one row, and is in "
                          "no cluster";
  if (rowsPerBlock > 1 && (threads > 32 || cluster || grid))
    return emitError()
           << "rows can share a block only if each has one warp or less";
  if (rowsPerBlock < 1 || rowsPerBlock > 1024 / threads ||
      (!cpu && rowsPerBlock * threads % 32 != 0))
    return emitError()
           << "rows_per_block must make a block of 1 to 32 whole warps";
  if (cluster && grid)
    return emitError() << "a row cannot have both a cluster and the grid";
  if (registers && (cluster || grid || threads < 32))
    return emitError()
           << "only one warp or one block can hold its row in registers";
  if (method == Method::Network && (threads > 32 || cluster || grid))
    return emitError() << "the method 'network' needs one warp or less";
  if (longSorts && threads < 32 && !cpu)
    return emitError() << "long sorts need a warp or more";
  return success();
}

LogicalResult TargetAttr::verify(EmitError emitError, int sm, int sharedBytes,
                                 bool) {
  const topk::Architecture *architecture = topk::findArchitecture(sm);
  if (!architecture)
    return emitError() << "sm_" << sm << " is not a supported architecture";
  if (sharedBytes < 0 || sharedBytes > architecture->sharedBytes)
    return emitError() << "sm_" << sm << " gives a block at most "
                       << architecture->sharedBytes
                       << " bytes of shared memory";
  return success();
}
