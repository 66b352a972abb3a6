#include "Patterns.h"

#include "topk/Dialect/Simt/IR/Simt.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

namespace {
/// The fields of a MatrixRef.
enum Field { Data, RowStride, ColumnStride, Rows, Columns };
} // namespace

static Type getStorageType(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.clone(getStorageType(vector.getElementType()));
  return ir::isHalf(type) ? IntegerType::get(type.getContext(), 16) : type;
}

KernelTypeConverter::KernelTypeConverter(MLIRContext *context,
                                         const MemoryModel &memory)
    : LLVMTypeConverter(context), memory(memory) {
  auto pointerTo = [=](unsigned space) {
    return LLVM::LLVMPointerType::get(context, space);
  };
  addConversion([](FloatType type) { return getStorageType(type); });
  addConversion([](VectorType type) { return getStorageType(type); });
  addConversion([=](ir::MatrixType) {
    Builder b(context);
    return LLVM::LLVMStructType::getLiteral(
        context, {pointerTo(memory.global), b.getI64Type(), b.getI64Type(),
                  b.getI32Type(), b.getI32Type()});
  });
  addConversion([=](ArrayType type) {
    return pointerTo(type.isShared() ? memory.shared : memory.global);
  });
  addConversion([=](VariableType) { return pointerTo(0); });
}

/// `pointer + index`, for an unsigned index.
static Value offsetBy(OpBuilder &b, Value pointer, Type element, Value index) {
  Location loc = index.getLoc();
  if (!index.getType().isInteger(64))
    index = LLVM::ZExtOp::create(b, loc, b.getI64Type(), index);
  return LLVM::GEPOp::create(b, loc, pointer.getType(), element, pointer,
                             index);
}

//===----------------------------------------------------------------------===//
// Variables and tables
//===----------------------------------------------------------------------===//

Value simt::allocateOnStack(Rewriter &b, Operation *user, Type type) {
  // Only the entry block's allocas become registers.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(
      &user->getParentOfType<LLVM::LLVMFuncOp>().front());
  Location loc = user->getLoc();
  return LLVM::AllocaOp::create(
      b, loc, b.getType<LLVM::LLVMPointerType>(), getStorageType(type),
      LLVM::ConstantOp::create(b, loc, b.getI32Type(), 1));
}

static void lowerVariable(VariableOp op, VariableOp::Adaptor in, Rewriter &b) {
  Value slot = allocateOnStack(b, op, op.getInitial().getType());
  LLVM::StoreOp::create(b, op.getLoc(), in.getInitial(), slot);
  b.replaceOp(op, slot);
}

static void lowerGet(GetOp op, GetOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::LoadOp>(op, getStorageType(op.getType()),
                                     in.getVariable());
}

static void lowerSet(SetOp op, SetOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::StoreOp>(op, in.getValue(), in.getVariable());
}

Value simt::addressOfGlobal(Operation *user, Rewriter &b, StringRef name,
                            Type type, unsigned space, Attribute contents) {
  auto module = user->getParentOfType<ModuleOp>();
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(module.getBody());
    global = LLVM::GlobalOp::create(
        b, user->getLoc(), type, /*isConstant=*/contents != nullptr,
        contents ? LLVM::Linkage::Internal : LLVM::Linkage::External, name,
        contents, kVectorBytes, space);
  }
  return LLVM::AddressOfOp::create(b, user->getLoc(), global);
}

static void lowerLookup(const MemoryModel &memory, LookupOp op,
                        LookupOp::Adaptor in, Rewriter &b) {
  auto size = static_cast<int64_t>(op.getTable().size());
  auto globals = op->getParentOfType<ModuleOp>().getOps<LLVM::GlobalOp>();
  Value table = addressOfGlobal(
      op, b, "topk_table_" + std::to_string(llvm::range_size(globals)),
      LLVM::LLVMArrayType::get(op.getType(), size), memory.constant,
      b.getI32TensorAttr(op.getTable()));
  b.replaceOpWithNewOp<LLVM::LoadOp>(
      op, op.getType(), offsetBy(b, table, op.getType(), in.getIndex()));
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

void simt::assumeAligned(OpBuilder &b, Value pointer) {
  Location loc = pointer.getLoc();
  LLVM::AssumeOp::create(
      b, loc, LLVM::ConstantOp::create(b, loc, b.getI1Type(), 1),
      LLVM::AssumeAlignTag(), pointer,
      LLVM::ConstantOp::create(b, loc, b.getI32Type(), kVectorBytes));
}

template <typename OpT>
static Value getElementAddress(const MemoryModel &memory, OpT op,
                               typename OpT::Adaptor in, Rewriter &b) {
  Value array = in.getArray();
  // Without clusters, the only block that an access can name is its own.
  if (Value block = in.getBlock(); block && memory.inBlock)
    array = memory.inBlock(b, op.getLoc(), array, block);
  return offsetBy(b, array,
                  getStorageType(op.getArray().getType().getElementType()),
                  in.getIndex());
}

/// An array is aligned only to a vector, even if its elements are wider.
static unsigned getAlignment(ArrayType type) {
  return std::min<int64_t>(type.getElementBytes(), kVectorBytes);
}

static void lowerLoad(const MemoryModel &memory, LoadOp op, LoadOp::Adaptor in,
                      Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::LoadOp>(op, getStorageType(op.getType()),
                                     getElementAddress(memory, op, in, b),
                                     getAlignment(op.getArray().getType()));
}

static void lowerStore(const MemoryModel &memory, StoreOp op,
                       StoreOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::StoreOp>(op, in.getValue(),
                                      getElementAddress(memory, op, in, b),
                                      getAlignment(op.getArray().getType()));
}

static void lowerAtomicAdd(const MemoryModel &memory, AtomicAddOp op,
                           AtomicAddOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::AtomicRMWOp>(
      op, LLVM::AtomicBinOp::add, getElementAddress(memory, op, in, b),
      in.getValue(), LLVM::AtomicOrdering::monotonic);
}

//===----------------------------------------------------------------------===//
// Matrices
//===----------------------------------------------------------------------===//

template <typename OpT, Field field>
static void lowerExtent(OpT op, typename OpT::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::ExtractValueOp>(op, in.getMatrix(), field);
}

Value simt::getGlobalAddress(OpBuilder &b, Location loc, ir::MatrixType type,
                             Value matrix, Value row, Value column) {
  auto get = [&](Field field) -> Value {
    return LLVM::ExtractValueOp::create(b, loc, matrix, field);
  };
  auto times = [&](Value index, Field stride) -> Value {
    return LLVM::MulOp::create(
        b, loc, LLVM::ZExtOp::create(b, loc, b.getI64Type(), index),
        get(stride));
  };
  Type element = getStorageType(type.getStoredType());
  Value start = offsetBy(b, get(Data), element, times(row, RowStride));
  return offsetBy(b, start, element,
                  type.getStrided() ? times(column, ColumnStride) : column);
}

template <typename OpT>
static Value getGlobalAddress(OpT op, typename OpT::Adaptor in, Rewriter &b) {
  return simt::getGlobalAddress(b, op.getLoc(), op.getMatrix().getType(),
                                in.getMatrix(), in.getRow(), in.getColumn());
}

static void lowerAddress(AddressOp op, AddressOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::PtrToIntOp>(op, op.getType(),
                                         getGlobalAddress(op, in, b));
}

static void lowerView(ViewOp op, ViewOp::Adaptor in, Rewriter &b) {
  Value start = getGlobalAddress(op, in, b);
  assumeAligned(b, start);
  b.replaceOp(op, start);
}

static void lowerGlobalLoad(GlobalLoadOp op, GlobalLoadOp::Adaptor in,
                            Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::LoadOp>(op, getStorageType(op.getType()),
                                     getGlobalAddress(op, in, b));
}

static void lowerVectorLoad(VectorLoadOp op, VectorLoadOp::Adaptor in,
                            Rewriter &b) {
  Location loc = op.getLoc();
  auto type = VectorType::get(op->getNumResults(), b.getI32Type());
  Value vector = LLVM::LoadOp::create(
      b, loc, type,
      offsetBy(b, getGlobalAddress(op, in, b), type, in.getVector()),
      kVectorBytes);
  SmallVector<Value> words;
  for (int64_t i = 0; i < type.getNumElements(); ++i)
    words.push_back(LLVM::ExtractElementOp::create(
        b, loc, vector, LLVM::ConstantOp::create(b, loc, b.getI32Type(), i)));
  b.replaceOp(op, words);
}

static void lowerGlobalStore(GlobalStoreOp op, GlobalStoreOp::Adaptor in,
                             Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::StoreOp>(op, in.getValue(),
                                      getGlobalAddress(op, in, b));
}

//===----------------------------------------------------------------------===//
// Adjacent elements of either
//===----------------------------------------------------------------------===//

template <typename OpT>
static Value getFirstAddress(OpT op, typename OpT::Adaptor in, Rewriter &b) {
  if (auto array = dyn_cast<ArrayType>(op.getMemory().getType()))
    return offsetBy(b, in.getMemory(), getStorageType(array.getElementType()),
                    in.getFirst());
  return getGlobalAddress(b, op.getLoc(),
                          cast<ir::MatrixType>(op.getMemory().getType()),
                          in.getMemory(), in.getRow(), in.getFirst());
}

static void lowerSimdLoad(SimdLoadOp op, SimdLoadOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::LoadOp>(op, getStorageType(op.getType()),
                                     getFirstAddress(op, in, b),
                                     /*alignment=*/1);
}

static void lowerSimdStore(SimdStoreOp op, SimdStoreOp::Adaptor in,
                           Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::StoreOp>(
      op, in.getValue(), getFirstAddress(op, in, b), /*alignment=*/1);
}

template <typename... OpTs>
static void
addForModel(const KernelTypeConverter &converter, RewritePatternSet &patterns,
            void (*...functions)(const MemoryModel &, OpTs,
                                 typename OpTs::Adaptor, Rewriter &)) {
  (patterns.add<FunctionPattern<OpTs>>(
       converter, std::bind_front(functions, converter.memory)),
   ...);
}

void simt::addMemoryPatterns(const KernelTypeConverter &converter,
                             RewritePatternSet &patterns) {
  addForModel(converter, patterns, lowerLookup, lowerLoad, lowerStore,
              lowerAtomicAdd);
  addLowerings(converter, patterns, lowerVariable, lowerGet, lowerSet,
               &lowerExtent<ir::RowsOp, Rows>,
               &lowerExtent<ir::ColumnsOp, Columns>, lowerAddress, lowerView,
               lowerGlobalLoad, lowerVectorLoad, lowerGlobalStore,
               lowerSimdLoad, lowerSimdStore);
}
