#include "Patterns.h"

#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Support/KernelABI.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using Space = NVVM::NVVMMemorySpace;

namespace {
/// The fields of a MatrixRef.
enum Field { Data, RowStride, ColumnStride, Rows, Columns };
} // namespace

static Type getPointerType(MLIRContext *context, Space space) {
  return LLVM::LLVMPointerType::get(context, static_cast<unsigned>(space));
}

static Type getStorageType(Type type) {
  return ir::isHalf(type) ? IntegerType::get(type.getContext(), 16) : type;
}

void simt::addTypeConversions(LLVMTypeConverter &converter) {
  converter.addConversion([](FloatType type) { return getStorageType(type); });
  converter.addConversion([](ir::MatrixType type) {
    Builder b(type.getContext());
    return LLVM::LLVMStructType::getLiteral(
        b.getContext(),
        {getPointerType(b.getContext(), Space::Global), b.getI64Type(),
         b.getI64Type(), b.getI32Type(), b.getI32Type()});
  });
  converter.addConversion([](ArrayType type) {
    return getPointerType(type.getContext(),
                          type.isShared() ? Space::Shared : Space::Global);
  });
  converter.addConversion([](VariableType type) {
    return getPointerType(type.getContext(), Space::Generic);
  });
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

static void lowerVariable(VariableOp op, VariableOp::Adaptor in, Rewriter &b) {
  Value slot;
  {
    // Only the entry block's allocas become registers.
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(
        &op->getParentOfType<LLVM::LLVMFuncOp>().front());
    slot = LLVM::AllocaOp::create(
        b, op.getLoc(), getPointerType(b.getContext(), Space::Generic),
        in.getInitial().getType(),
        LLVM::ConstantOp::create(b, op.getLoc(), b.getI32Type(), 1));
  }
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

/// The address of a global, which is created if the module lacks it.
static Value addressOfGlobal(Operation *user, Rewriter &b, StringRef name,
                             Type type, Space space, Attribute contents) {
  auto module = user->getParentOfType<ModuleOp>();
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(module.getBody());
    global = LLVM::GlobalOp::create(
        b, user->getLoc(), type, /*isConstant=*/contents != nullptr,
        contents ? LLVM::Linkage::Internal : LLVM::Linkage::External, name,
        contents, kVectorBytes, static_cast<unsigned>(space));
  }
  return LLVM::AddressOfOp::create(b, user->getLoc(), global);
}

static void lowerLookup(LookupOp op, LookupOp::Adaptor in, Rewriter &b) {
  auto size = static_cast<int64_t>(op.getTable().size());
  auto globals = op->getParentOfType<ModuleOp>().getOps<LLVM::GlobalOp>();
  Value table = addressOfGlobal(
      op, b, "topk_table_" + std::to_string(llvm::range_size(globals)),
      LLVM::LLVMArrayType::get(op.getType(), size), Space::Constant,
      b.getI32TensorAttr(op.getTable()));
  b.replaceOpWithNewOp<LLVM::LoadOp>(
      op, op.getType(), offsetBy(b, table, op.getType(), in.getIndex()));
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

static void lowerAlloc(AllocOp op, AllocOp::Adaptor, Rewriter &b) {
  auto offset = static_cast<int32_t>(*op.getOffset());
  std::string name = kSharedArrayPrefix + std::to_string(offset) + "_" +
                     std::to_string(op.getType().getBytes());
  Value base =
      addressOfGlobal(op, b, name, LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                      Space::Shared, nullptr);
  b.replaceOpWithNewOp<LLVM::GEPOp>(op, base.getType(), b.getI8Type(), base,
                                    ArrayRef<LLVM::GEPArg>{offset});
}

/// Without this, LLVM would split wide accesses, and not join narrow ones.
static void assumeAligned(OpBuilder &b, Value pointer) {
  Location loc = pointer.getLoc();
  LLVM::AssumeOp::create(
      b, loc, LLVM::ConstantOp::create(b, loc, b.getI1Type(), 1),
      LLVM::AssumeAlignTag(), pointer,
      LLVM::ConstantOp::create(b, loc, b.getI32Type(), kVectorBytes));
}

template <typename OpT>
static Value getElementAddress(OpT op, typename OpT::Adaptor in, Rewriter &b) {
  Value array = in.getArray();
  if (Value block = in.getBlock()) {
    Location loc = op.getLoc();
    array = NVVM::MapaOp::create(
        b, loc, getPointerType(b.getContext(), Space::SharedCluster), array,
        block);
    assumeAligned(b, array);
  }
  return offsetBy(b, array,
                  getStorageType(op.getArray().getType().getElementType()),
                  in.getIndex());
}

/// An array is aligned only to a vector, even if its elements are wider.
static unsigned getAlignment(ArrayType type) {
  return std::min<int64_t>(type.getElementBytes(), kVectorBytes);
}

static void lowerLoad(LoadOp op, LoadOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::LoadOp>(op, getStorageType(op.getType()),
                                     getElementAddress(op, in, b),
                                     getAlignment(op.getArray().getType()));
}

static void lowerStore(StoreOp op, StoreOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::StoreOp>(op, in.getValue(),
                                      getElementAddress(op, in, b),
                                      getAlignment(op.getArray().getType()));
}

static void lowerAtomicAdd(AtomicAddOp op, AtomicAddOp::Adaptor in,
                           Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::AtomicRMWOp>(
      op, LLVM::AtomicBinOp::add, getElementAddress(op, in, b), in.getValue(),
      LLVM::AtomicOrdering::monotonic);
}

//===----------------------------------------------------------------------===//
// Matrices
//===----------------------------------------------------------------------===//

template <typename OpT, Field field>
static void lowerExtent(OpT op, typename OpT::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::ExtractValueOp>(op, in.getMatrix(), field);
}

template <typename OpT>
static Value getGlobalAddress(OpT op, typename OpT::Adaptor in, Rewriter &b) {
  Location loc = op.getLoc();
  auto get = [&](Field field) -> Value {
    return LLVM::ExtractValueOp::create(b, loc, in.getMatrix(), field);
  };
  auto times = [&](Value index, Field stride) -> Value {
    return LLVM::MulOp::create(
        b, loc, LLVM::ZExtOp::create(b, loc, b.getI64Type(), index),
        get(stride));
  };
  ir::MatrixType type = op.getMatrix().getType();
  Type element = getStorageType(type.getStoredType());
  Value row = offsetBy(b, get(Data), element, times(in.getRow(), RowStride));
  return offsetBy(b, row, element,
                  type.getStrided() ? times(in.getColumn(), ColumnStride)
                                    : Value(in.getColumn()));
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

static void lowerPrefetch(PrefetchOp op, PrefetchOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<NVVM::CpAsyncBulkPrefetchOp>(
      op, getGlobalAddress(op, in, b), in.getBytes(), /*l2CacheHint=*/nullptr);
}

static void lowerGlobalStore(GlobalStoreOp op, GlobalStoreOp::Adaptor in,
                             Rewriter &b) {
  b.replaceOpWithNewOp<LLVM::StoreOp>(op, in.getValue(),
                                      getGlobalAddress(op, in, b));
}

void simt::addMemoryPatterns(const LLVMTypeConverter &converter,
                             RewritePatternSet &patterns) {
  addLowerings(converter, patterns, lowerVariable, lowerGet, lowerSet,
               lowerLookup, lowerAlloc, lowerLoad, lowerStore, lowerAtomicAdd,
               &lowerExtent<ir::RowsOp, Rows>,
               &lowerExtent<ir::ColumnsOp, Columns>, lowerAddress, lowerView,
               lowerGlobalLoad, lowerVectorLoad, lowerPrefetch,
               lowerGlobalStore);
}
