#include "GpuMemory.h"

#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Support/KernelABI.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using Space = NVVM::NVVMMemorySpace;

static unsigned numberOf(Space space) { return static_cast<unsigned>(space); }

static Value mapToBlock(OpBuilder &b, Location loc, Value array, Value block) {
  Value theirs = NVVM::MapaOp::create(
      b, loc, b.getType<LLVM::LLVMPointerType>(numberOf(Space::SharedCluster)),
      array, block);
  assumeAligned(b, theirs);
  return theirs;
}

MemoryModel simt::getGpuMemory() {
  return {numberOf(Space::Global), numberOf(Space::Shared),
          numberOf(Space::Constant), mapToBlock};
}

static void lowerAlloc(AllocOp op, AllocOp::Adaptor, Rewriter &b) {
  auto offset = static_cast<int32_t>(*op.getOffset());
  std::string name = kSharedArrayPrefix + std::to_string(offset) + "_" +
                     std::to_string(op.getType().getBytes());
  Value base =
      addressOfGlobal(op, b, name, LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                      numberOf(Space::Shared), nullptr);
  b.replaceOpWithNewOp<LLVM::GEPOp>(op, base.getType(), b.getI8Type(), base,
                                    ArrayRef<LLVM::GEPArg>{offset});
}

static void lowerPrefetch(PrefetchOp op, PrefetchOp::Adaptor in, Rewriter &b) {
  b.replaceOpWithNewOp<NVVM::CpAsyncBulkPrefetchOp>(
      op,
      getGlobalAddress(b, op.getLoc(), op.getMatrix().getType(), in.getMatrix(),
                       in.getRow(), in.getColumn()),
      in.getBytes(), /*l2CacheHint=*/nullptr);
}

void simt::addGpuMemoryPatterns(const LLVMTypeConverter &converter,
                                RewritePatternSet &patterns) {
  addLowerings(converter, patterns, lowerAlloc, lowerPrefetch);
}
