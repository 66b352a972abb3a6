// Turns kernels into functions, and lowers the ops that concern threads.

#include "../Common/Patterns.h"
#include "../Common/Structure.h"
#include "../Common/Variables.h"
#include "Expansions.h"
#include "GpuMemory.h"
#include "Grid.h"

#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/Utils/Team.h"
#include "topk/Support/Target.h"

#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk {
#define GEN_PASS_DEF_CONVERTSIMTTONVVMPASS
#include "topk/Conversion/Passes.h.inc"
} // namespace topk

using namespace mlir;
using namespace topk;
using namespace topk::simt;

//===----------------------------------------------------------------------===//
// Warps and barriers
//===----------------------------------------------------------------------===//

static Value i32(OpBuilder &b, Location loc, int64_t value) {
  return LLVM::ConstantOp::create(b, loc, b.getI32Type(), value);
}

static Value allLanes(OpBuilder &b, Location loc) { return i32(b, loc, -1); }

static Value getLane(OpBuilder &b, Location loc) {
  return NVVM::LaneIdOp::create(
      b, loc, b.getI32Type(),
      b.getAttr<LLVM::ConstantRangeAttr>(32, 0, kWarpSize));
}

/// The first lane of the thread's aligned group of `lanes`.
static Value getFirstLane(OpBuilder &b, Location loc, unsigned lanes) {
  return LLVM::AndOp::create(b, loc, getLane(b, loc),
                             i32(b, loc, kWarpSize - lanes));
}

/// A bit for each lane of that group.
static Value getMask(OpBuilder &b, Location loc, unsigned lanes) {
  if (lanes >= kWarpSize)
    return allLanes(b, loc);
  return LLVM::ShlOp::create(b, loc, i32(b, loc, (1 << lanes) - 1),
                             getFirstLane(b, loc, lanes));
}

static void lowerShuffle(ShuffleOp op, ShuffleOp::Adaptor in, Rewriter &b) {
  bool up = op.getMode() == ShuffleMode::Up;
  NVVM::ShflKind kind = op.getMode() == ShuffleMode::Lane
                            ? NVVM::ShflKind::idx
                            : NVVM::ShflKind::bfly;
  // The second byte has the bits of a lane's number that choose its group.
  int64_t bounds = (kWarpSize - op.getLanes()) << 8 | (up ? 0 : kWarpSize - 1);
  Value among =
      in.getAmong() ? in.getAmong() : getMask(b, op.getLoc(), op.getLanes());
  b.replaceOpWithNewOp<NVVM::ShflOp>(
      op, op.getType(), among, in.getValue(), in.getOperand(),
      i32(b, op.getLoc(), bounds), up ? NVVM::ShflKind::up : kind,
      /*return_value_and_is_valid=*/nullptr);
}

static void lowerBallot(BallotOp op, BallotOp::Adaptor in, Rewriter &b) {
  Location loc = op.getLoc();
  Value mask = getMask(b, loc, op.getLanes());
  Value votes = NVVM::VoteSyncOp::create(
      b, loc, op.getType(), in.getAmong() ? in.getAmong() : mask,
      in.getPredicate(), NVVM::VoteSyncKind::ballot);
  if (op.getLanes() < kWarpSize)
    votes =
        LLVM::LShrOp::create(b, loc, LLVM::AndOp::create(b, loc, votes, mask),
                             getFirstLane(b, loc, op.getLanes()));
  b.replaceOp(op, votes);
}

static NVVM::ReduxKind getReduxKind(ir::Combiner combiner) {
  switch (combiner) {
  case ir::Combiner::Add:
    return NVVM::ReduxKind::ADD;
  case ir::Combiner::UMin:
    return NVVM::ReduxKind::UMIN;
  case ir::Combiner::UMax:
    return NVVM::ReduxKind::UMAX;
  case ir::Combiner::SMin:
    return NVVM::ReduxKind::MIN;
  case ir::Combiner::SMax:
    return NVVM::ReduxKind::MAX;
  }
  llvm_unreachable("unknown combiner");
}

static void lowerWarpReduce(WarpReduceOp op, WarpReduceOp::Adaptor in,
                            Rewriter &b) {
  b.replaceOpWithNewOp<NVVM::ReduxOp>(op, op.getType(), in.getValue(),
                                      getReduxKind(op.getCombiner()),
                                      allLanes(b, op.getLoc()));
}

static void syncLanes(OpBuilder &b, Location loc, int threads) {
  if (threads > 1)
    NVVM::SyncWarpOp::create(b, loc, getMask(b, loc, threads));
}

/// Outside any branch or loop, all the rows of a warp reach an op together, and
/// can give it one mask. Where masks differ, the assembler has the lanes
/// compare them first, which costs more than the op.
static void shareMasks(Block &block, Value lanes) {
  for (Operation &op : llvm::make_early_inc_range(block))
    TypeSwitch<Operation *>(&op)
        .Case([&](StepOp step) { shareMasks(*step.getBody(), lanes); })
        .Case<ShuffleOp, BallotOp>(
            [&](auto op) { op.getAmongMutable().assign(lanes); })
        .Case([&](BarrierOp barrier) {
          OpBuilder b(barrier);
          NVVM::SyncWarpOp::create(b, barrier.getLoc(), lanes);
          barrier.erase();
        });
}

static void emitBarrier(OpBuilder &b, BarrierOp op, int threads) {
  Location loc = op.getLoc();
  if (op.getScope() == Scope::Block) {
    if (threads <= kWarpSize)
      syncLanes(b, loc, threads);
    else
      NVVM::Barrier0Op::create(b, loc);
    return;
  }
  if (op.getLight()) {
    NVVM::FenceSyncRestrictOp::create(b, loc, NVVM::MemOrderKind::RELEASE);
    NVVM::ClusterArriveRelaxedOp::create(b, loc, b.getUnitAttr());
  } else {
    NVVM::ClusterArriveOp::create(b, loc, b.getUnitAttr());
  }
  NVVM::ClusterWaitOp::create(b, loc, b.getUnitAttr());
}

static void emitSplitBarrier(LeaderOp op) {
  if (!op.getSplitBarrier())
    return;
  OpBuilder b(op);
  // The oldest PTX that has clusters lacks the relaxed form.
  if (op->getParentOfType<ir::KernelOp>().getTargetAttr().getNewPtx())
    NVVM::ClusterArriveRelaxedOp::create(b, op.getLoc(), b.getUnitAttr());
  else
    NVVM::ClusterArriveOp::create(b, op.getLoc(), b.getUnitAttr());
  b.setInsertionPointAfter(op);
  NVVM::ClusterWaitOp::create(b, op.getLoc(), b.getUnitAttr());
}

static bool holdsStep(Operation *op) {
  return op->walk([](StepOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Whether a step may have run since the last barrier before `op`.
static bool followsStep(Operation *op) {
  for (Operation *earlier = op->getPrevNode(); earlier;
       earlier = earlier->getPrevNode()) {
    if (isa<BarrierOp>(earlier))
      return false;
    if (holdsStep(earlier))
      return true;
  }
  return isa<LoopLikeOpInterface>(op->getParentOp());
}

/// Lanes can leave a loop of atomics apart. If they enter a branch that way and
/// meet at a barrier inside, the code of ptxas 13.0 fails to rejoin them at its
/// end, yet goes on as if it had. So they meet before the branch.
static void rejoinLanes(ir::KernelOp kernel) {
  kernel.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isStep(op))
      return WalkResult::skip();
    if (isa<scf::SCFDialect>(op->getDialect()) && holdsStep(op) &&
        followsStep(op)) {
      OpBuilder b(op);
      syncLanes(b, op->getLoc(), getSchedule(op).getThreads());
    }
    return WalkResult::advance();
  });
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

static int getBlockSize(ir::ScheduleAttr schedule) {
  return schedule.getThreads() * schedule.getRowsPerBlock();
}

/// Lets the kernel start beside the one before it, and wait for that one only
/// when it first needs global memory.
static void allowDependentLaunch(Block &block) {
  auto first = llvm::find_if(
      block, [](Operation &op) { return touchesGlobalMemory(&op); });
  // The wait goes as deep as every thread is sure to reach it, so that the
  // arithmetic on the way is done meanwhile.
  auto needsWait = [](Region &region) {
    return llvm::any_of(region.getOps(),
                        [](Operation &op) { return touchesGlobalMemory(&op); });
  };
  bool isInStep = block.getParent()->getParentOfType<StepOp>();
  if (first != block.end() &&
      (isa<StepOp>(*first) || (isa<scf::IfOp>(*first) && isInStep)) &&
      llvm::all_of(first->getRegions(), needsWait)) {
    for (Region &region : first->getRegions())
      allowDependentLaunch(region.front());
    return;
  }
  OpBuilder b(&block, first);
  for (auto kind : {NVVM::GridDepActionKind::wait,
                    NVVM::GridDepActionKind::launch_dependents})
    NVVM::GriddepcontrolOp::create(b, block.getParentOp()->getLoc(), kind);
}

/// Gives each of a block's rows its own copy of every array.
static void replicateArrays(ir::KernelOp kernel, int rows, Value rowInBlock) {
  kernel.walk([&](AllocOp alloc) {
    ArrayType type = alloc.getType();
    alloc.setOffset(*alloc.getOffset() * rows);
    alloc.getArray().setType(ArrayType::get(
        type.getContext(), type.getSize() * rows, type.getElementType()));
    for (Operation *user : alloc->getUsers())
      TypeSwitch<Operation *>(user).Case<LoadOp, StoreOp, AtomicAddOp>(
          [&](auto access) {
            ir::Emitter e(access);
            access.getIndexMutable().assign(addWithoutWrap(
                e(rowInBlock) * type.getSize(), e(access.getIndex())));
          });
  });
}

/// The thread's number, in a form that the optimisers do not recognise. Else
/// they keep the hot path's conditions alive for cold code, and run out of
/// predicates.
static Value disguise(Operation *user, Value thread) {
  ir::Emitter e(user);
  return (e(thread) & -kWarpSize) | e(getLane(e, e.getLoc()));
}

/// Makes each atomic operation on a fixed element seem to have an address for
/// each lane. Else the assembler merges the lanes' operations, in code that is
/// slower than letting them collide, and far larger.
static void disguiseAtomics(ir::KernelOp kernel, ir::Expr zero) {
  kernel.walk([&](AtomicAddOp op) {
    if (op.getArray().getType().isShared() && !op.getBlock() &&
        matchPattern(op.getIndex(), m_Zero()))
      op.getIndexMutable().assign(zero);
  });
}

/// Makes the rest of the block, from the insertion point on, conditional.
static void guardRest(ir::Emitter &e, Value condition) {
  Block *block = e.getBlock();
  auto branch = scf::IfOp::create(e, condition);
  ir::setLikely(branch, Likely::Then);
  Block *body = branch.thenBlock();
  body->getOperations().splice(body->begin(), block->getOperations(),
                               std::next(branch->getIterator()), block->end());
}

/// Replaces steps, barriers and the queries of the launch with what the
/// hardware has, or with the kernel's last arguments.
static void bindToLaunch(ir::KernelOp kernel, Value capacityLimit, Value rows) {
  ir::ScheduleAttr schedule = kernel.getScheduleAttr();
  int rowsPerBlock = schedule.getRowsPerBlock();
  ir::Emitter e(kernel);
  Type type = e.getI32Type();

  e.setInsertionPointToStart(kernel.getBody());
  Value thread = NVVM::ThreadIdXOp::create(
      e, type,
      e.getAttr<LLVM::ConstantRangeAttr>(32, 0, getBlockSize(schedule)));
  // This is always 0, since the runtime refuses a negative limit. No optimiser
  // can know that, so it seems to differ between threads.
  disguiseAtomics(kernel, (e(capacityLimit) >> 31) & e(thread));
  Value row, block, blocks;
  if (schedule.getCluster()) {
    row = NVVM::ClusterIdXOp::create(e, type);
    block = NVVM::ClusterId::create(e, type);
    blocks = NVVM::ClusterDim::create(e, type);
  } else {
    row = NVVM::BlockIdXOp::create(e, type);
    block = e.i32(0);
    blocks = e.i32(1);
  }
  Value gridBlock = row;
  int threads = schedule.getThreads();
  if (rowsPerBlock > 1) {
    ir::Expr inBlock = threads == kWarpSize
                           ? Thread{e(thread), kWarpSize}.uniformWarp()
                           : e(thread) / threads;
    thread = e(thread) & (threads - 1);
    row = e(row) * rowsPerBlock + inBlock;
    replicateArrays(kernel, rowsPerBlock, inBlock);
    ir::Expr exists = e(row) < e(rows);
    if (threads > 1 && threads < kWarpSize) {
      auto lanes = NVVM::VoteSyncOp::create(e, type, allLanes(e, e.getLoc()),
                                            exists, NVVM::VoteSyncKind::ballot);
      shareMasks(*kernel.getBody(), lanes);
      e.setInsertionPointAfter(lanes);
    }
    guardRest(e, exists);
  }
  AssignOp assign =
      schedule.getGrid() ? *kernel.getOps<AssignOp>().begin() : nullptr;
  if (assign) {
    e.setInsertionPointAfter(assign);
    guardRest(e, e(assign.getRow()) < e(rows));
  }

  IRRewriter b(kernel.getContext());
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        // The walk has already lowered the operands of the `assign`, and meets
        // the queries of the row and the team only after it.
        .Case([&](AssignOp) {
          row = assign.getRow();
          block = assign.getBlock();
          blocks = assign.getBlocks();
          b.eraseOp(assign);
        })
        .Case([&](GridBlockOp) { b.replaceOp(op, gridBlock); })
        .Case([&](GridBlocksOp) {
          b.setInsertionPoint(op);
          b.replaceOpWithNewOp<NVVM::GridDimXOp>(op, type);
        })
        .Case([&](ir::SaltOp) {
          b.setInsertionPoint(op);
          b.replaceOpWithNewOp<NVVM::GridIdOp>(op, type);
        })
        .Case([&](LaunchRowsOp) { b.replaceOp(op, rows); })
        .Case([&](ir::RowIndexOp) { b.replaceOp(op, row); })
        .Case([&](BlockOp) { b.replaceOp(op, block); })
        .Case([&](BlocksOp) { b.replaceOp(op, blocks); })
        .Case([&](CapacityLimitOp) { b.replaceOp(op, capacityLimit); })
        .Case([&](BarrierOp barrier) {
          b.setInsertionPoint(barrier);
          emitBarrier(b, barrier, schedule.getThreads());
          b.eraseOp(barrier);
        })
        .Case([&](StepOp step) {
          inlineStep(b, step,
                              isHot(step->getBlock()) || threads < kWarpSize
                                  ? thread
                                  : disguise(step, thread));
        });
  });
}

namespace {
struct KernelPattern : ConvertOpToLLVMPattern<ir::KernelOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(ir::KernelOp kernel, OpAdaptor,
                                Rewriter &b) const override {
    SmallVector<Type> types;
    if (failed(typeConverter->convertTypes(kernel.getBody()->getArgumentTypes(),
                                           types)))
      return failure();
    auto function = LLVM::LLVMFuncOp::create(
        b, kernel.getLoc(), kernel.getSymName(),
        LLVM::LLVMFunctionType::get(getVoidType(), types));
    using Dialect = NVVM::NVVMDialect;
    ir::ScheduleAttr schedule = kernel.getScheduleAttr();
    function->setAttr(Dialect::getKernelFuncAttrName(), b.getUnitAttr());
    function->setAttr(Dialect::getReqntidAttrName(),
                      b.getDenseI32ArrayAttr({getBlockSize(schedule)}));
    // Asking for more blocks than shared memory has room for would only take
    // away their registers.
    int resident =
        countResidentBlocks(kernel, kernel.getSharedBytes().value_or(0));
    function->setAttr(Dialect::getMinctasmAttrName(),
                      b.getI32IntegerAttr(std::max(resident, 1)));

    b.setInsertionPointToEnd(&kernel.getRegion().back());
    LLVM::ReturnOp::create(b, kernel.getLoc(), ValueRange());
    b.inlineRegionBefore(kernel.getRegion(), function.getBody(),
                         function.end());
    b.eraseOp(kernel);
    return b.convertRegionTypes(&function.getBody(), *typeConverter);
  }
};

struct ConvertSimtToNVVMPass
    : topk::impl::ConvertSimtToNVVMPassBase<ConvertSimtToNVVMPass> {
  void runOnOperation() override {
    SmallVector<ir::KernelOp> kernels;
    getOperation().walk(
        [&](ir::KernelOp kernel) { kernels.push_back(kernel); });
    for (ir::KernelOp kernel : kernels) {
      if (failed(requireAllocated(kernel)))
        return signalPassFailure();
      if (kernel.getScheduleAttr().getCpu()) {
        kernel.emitOpError("is for a CPU; run 'convert-simt-to-llvm' instead");
        return signalPassFailure();
      }
      if (kernel.getScheduleAttr().getGrid() &&
          !llvm::hasSingleElement(kernel.getOps<AssignOp>())) {
        kernel.emitOpError(
            "needs one 'simt.assign'; run 'simt-assign-blocks' first");
        return signalPassFailure();
      }
      Type integer = IntegerType::get(&getContext(), 32);
      Value capacityLimit = addArgument(kernel, integer),
            rows = addArgument(kernel, integer);
      lowerWorkspace(kernel);
      kernel.walk(emitSplitBarrier);
      mergeVariables(kernel);
      expandCompositeOps(kernel);
      rejoinLanes(kernel);
      if (findArchitecture(kernel.getTargetAttr().getSm())
              ->hasDependentLaunch())
        allowDependentLaunch(*kernel.getBody());
      bindToLaunch(kernel, capacityLimit, rows);
      if (failed(lowerControlFlow(kernel)))
        return signalPassFailure();
    }

    KernelTypeConverter converter(&getContext(), getGpuMemory());
    RewritePatternSet patterns(&getContext());
    patterns.add<KernelPattern>(converter);
    addLowerings(converter, patterns, lowerShuffle, lowerBallot,
                 lowerWarpReduce);
    addMemoryPatterns(converter, patterns);
    addGpuMemoryPatterns(converter, patterns);
    addArithmeticPatterns(converter, patterns);

    LLVMConversionTarget target(getContext());
    target.addLegalDialect<NVVM::NVVMDialect>();
    target.addLegalOp<ModuleOp>();
    if (failed(
            applyFullConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
