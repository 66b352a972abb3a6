// Turns a CPU's kernels into functions, each of which does one `CpuTask`.

#include "../Common/Patterns.h"
#include "../Common/Structure.h"
#include "../Common/Variables.h"

#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/Utils/Scalars.h"
#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk {
#define GEN_PASS_DEF_CONVERTSIMTTOLLVMPASS
#include "topk/Conversion/Passes.h.inc"
} // namespace topk

using namespace mlir;
using namespace topk;
using namespace topk::simt;

namespace {
/// The kernel's arguments after the program's, as KernelABI.h lists them.
struct Task {
  explicit Task(ir::KernelOp kernel) {
    Builder b(kernel);
    auto addInteger = [&] { return addArgument(kernel, b.getI32Type()); };
    capacityLimit = addInteger();
    rows = addInteger();
    workspace = bindWorkspace(kernel);
    shared = addScratchArgument(kernel);
    for (Value *field : {&firstRow, &endRow, &block, &blocks, &salt})
      *field = addInteger();
    // A kernel cannot take a pointer.
    wait = addArgument(kernel, b.getI64Type());
    team = addArgument(kernel, b.getI64Type());
  }

  Value capacityLimit, rows;
  BoundWorkspace workspace;
  Value shared, firstRow, endRow, block, blocks, salt, wait, team;
};
} // namespace

static void waitForTeam(Emitter &e, const Task &task) {
  auto pointer = e.getType<LLVM::LLVMPointerType>();
  auto type = LLVM::LLVMFunctionType::get(e.getType<LLVM::LLVMVoidType>(),
                                          Type(pointer));
  LLVM::CallOp::create(
      e, type,
      ValueRange{LLVM::IntToPtrOp::create(e, pointer, task.wait),
                 LLVM::IntToPtrOp::create(e, pointer, task.team)});
}

/// Puts the kernel's code in a loop over the task's rows, and returns the row.
static Value loopOverRows(ir::KernelOp kernel, const Task &task) {
  Block *body = kernel.getBody();
  Emitter e(kernel);
  e.setInsertionPointToStart(body);
  auto loop = scf::ForOp::create(e, task.firstRow, task.endRow, e.i32(1));
  Block *round = loop.getBody();
  round->getOperations().splice(round->begin(), body->getOperations(),
                                std::next(loop->getIterator()), body->end());
  Expr row = e(loop.getInductionVar());
  if (!kernel.getScheduleAttr().getGrid())
    return row;

  // A team's rows take turns in one workspace, which the leader must clear.
  e.setInsertionPointToStart(round);
  e.when(row != e(task.firstRow), [&] { waitForTeam(e, task); });
  e.when(e(task.block) == 0, [&] {
    auto words =
        e.getType<ArrayType>(task.workspace.zeroedBytes / kScratchColumnBytes,
                             e.getI32Type(), Memory::Workspace);
    ClearOp::create(
        e, e.emit<ViewOp>(words, task.workspace.matrix, row, e.i32(0)));
  });
  waitForTeam(e, task);
  return row;
}

/// Replaces steps, barriers, shared arrays and the queries of the launch with
/// what the task has.
static void bindToTask(ir::KernelOp kernel, const Task &task, Value row) {
  Emitter e(kernel);
  IRRewriter b(kernel.getContext());
  kernel.walk([&](Operation *op) {
    e.moveTo(op);
    TypeSwitch<Operation *>(op)
        .Case([&](ir::RowIndexOp) { b.replaceOp(op, row); })
        .Case([&](ir::SaltOp) { b.replaceOp(op, task.salt); })
        .Case([&](BlockOp) { b.replaceOp(op, task.block); })
        .Case([&](BlocksOp) { b.replaceOp(op, task.blocks); })
        .Case([&](LaunchRowsOp) { b.replaceOp(op, task.rows); })
        .Case([&](CapacityLimitOp) { b.replaceOp(op, task.capacityLimit); })
        .Case([&](StepOp step) { inlineStep(b, step, e.i32(0)); })
        .Case([&](BarrierOp barrier) {
          // The barrier at the row's start has published the zeros, which is
          // all that a light one does.
          if (barrier.getScope() == Scope::Team && !barrier.getLight())
            waitForTeam(e, task);
          b.eraseOp(op);
        })
        .Case([&](AtomicAddOp add) {
          // No other thread sees a shared array.
          if (!add.getArray().getType().isShared())
            return;
          Array array(e, add.getArray());
          Expr old = array[e(add.getIndex())];
          array.store(e(add.getIndex()), old + e(add.getValue()));
          b.replaceOp(op, Value(old));
        })
        .Case([&](AllocOp alloc) {
          // A lone element goes on the stack, and from there to a register.
          if (alloc.getType().getSize() > 1)
            b.replaceOp(op,
                        ViewOp::create(
                            e, alloc.getType(), task.shared, e.i32(0),
                            e.i32(*alloc.getOffset() / kScratchColumnBytes)));
        });
  });
}

static void lowerLoneElement(AllocOp op, AllocOp::Adaptor, Rewriter &b) {
  b.replaceOp(op, allocateOnStack(b, op, op.getType().getElementType()));
}

static void lowerClear(ClearOp op, ClearOp::Adaptor in, Rewriter &b) {
  auto constant = [&](Type type, int64_t value) {
    return LLVM::ConstantOp::create(b, op.getLoc(), type, value);
  };
  b.replaceOpWithNewOp<LLVM::MemsetOp>(
      op, in.getArray(), constant(b.getI8Type(), 0),
      constant(b.getI64Type(), op.getArray().getType().getBytes()),
      /*isVolatile=*/false);
}

namespace {
struct CpuKernelPattern : ConvertOpToLLVMPattern<ir::KernelOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(ir::KernelOp kernel, OpAdaptor,
                                Rewriter &b) const override {
    Location loc = kernel.getLoc();
    Type pointer = b.getType<LLVM::LLVMPointerType>();
    auto function = LLVM::LLVMFuncOp::create(
        b, loc, kernel.getSymName(),
        LLVM::LLVMFunctionType::get(getVoidType(), pointer));
    function.setNoUnwind(true);

    Block *entry = function.addEntryBlock(b);
    b.setInsertionPointToStart(entry);
    TypeConverter::SignatureConversion loaded(
        kernel.getBody()->getNumArguments());
    for (BlockArgument argument : kernel.getBody()->getArguments()) {
      auto position = static_cast<int32_t>(argument.getArgNumber());
      Value slot =
          LLVM::GEPOp::create(b, loc, pointer, pointer, entry->getArgument(0),
                              ArrayRef<LLVM::GEPArg>{position});
      Value value = LLVM::LoadOp::create(
          b, loc, typeConverter->convertType(argument.getType()),
          LLVM::LoadOp::create(b, loc, pointer, slot));
      loaded.remapInput(position, value);
    }

    b.setInsertionPointToEnd(&kernel.getRegion().back());
    LLVM::ReturnOp::create(b, loc, ValueRange());
    b.inlineRegionBefore(kernel.getRegion(), function.getBody(),
                         function.end());
    Block *first =
        b.applySignatureConversion(entry->getNextNode(), loaded, typeConverter);
    b.setInsertionPointToEnd(entry);
    LLVM::BrOp::create(b, loc, first);
    b.eraseOp(kernel);
    return success();
  }
};

struct ConvertSimtToLLVMPass
    : topk::impl::ConvertSimtToLLVMPassBase<ConvertSimtToLLVMPass> {
  void runOnOperation() override {
    for (ir::KernelOp kernel : getOperation().getOps<ir::KernelOp>()) {
      if (failed(requireAllocated(kernel)))
        return signalPassFailure();
      if (!kernel.runsOnCpu()) {
        kernel.emitOpError("is for a GPU; run 'convert-simt-to-nvvm' instead");
        return signalPassFailure();
      }
      Task task(kernel);
      mergeVariables(kernel);
      expandScalarOps(kernel);
      expandBlockRegions(kernel);
      bindToTask(kernel, task, loopOverRows(kernel, task));
      if (failed(lowerControlFlow(kernel)))
        return signalPassFailure();
    }

    KernelTypeConverter converter(&getContext(), MemoryModel());
    RewritePatternSet patterns(&getContext());
    patterns.add<CpuKernelPattern>(converter);
    addLowerings(converter, patterns, lowerLoneElement, lowerClear);
    addMemoryPatterns(converter, patterns);
    addArithmeticPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);

    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    // Folding would make constant vectors of 16-bit floats, which have no
    // pattern.
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::Never;
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns),
                                   config)))
      signalPassFailure();
  }
};
} // namespace
