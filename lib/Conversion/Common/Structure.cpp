#include "Structure.h"

#include "topk/Dialect/Simt/Utils/Team.h"
#include "topk/Support/KernelABI.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

Value simt::addArgument(ir::KernelOp kernel, Type type) {
  return kernel.getBody()->addArgument(type, kernel.getLoc());
}

Value simt::addScratchArgument(ir::KernelOp kernel) {
  Builder b(kernel);
  return addArgument(kernel, ir::MatrixType::get(b.getContext(), b.getI32Type(),
                                                 /*strided=*/false));
}

BoundWorkspace simt::bindWorkspace(ir::KernelOp kernel) {
  WorkspaceSize size = getWorkspaceSize(kernel);
  Emitter e(kernel);
  Value workspace = addScratchArgument(kernel),
        slots = addArgument(kernel, e.getI32Type());

  int64_t zeroedBytes = WorkspaceSize::kAlignment;
  kernel.walk([&](Operation *op) {
    if (isa<SlotsOp>(op)) {
      op->replaceAllUsesWith(ValueRange(slots));
      return op->erase();
    }
    auto alloc = dyn_cast<AllocOp>(op);
    if (!alloc || alloc.getType().isShared())
      return;
    if (alloc.getZeroed())
      zeroedBytes = std::max(zeroedBytes,
                             *alloc.getOffset() + alloc.getType().getBytes());
    e.moveTo(alloc);
    Expr column = e.i32(*alloc.getOffset() / kScratchColumnBytes);
    if (alloc.getType().getMemory() == Memory::Slots)
      column = column * e(slots) + size.bytes / kScratchColumnBytes;
    alloc.replaceAllUsesWith(Value(e.emit<ViewOp>(
        alloc.getType(), workspace, e.emit<ir::RowIndexOp>(), column)));
    alloc.erase();
  });
  return {workspace, static_cast<int>(zeroedBytes)};
}

static void expandLeader(LeaderOp op) {
  Emitter e(op);
  auto branch = scf::IfOp::create(e, Team(e).block() == 0);
  ir::setLikely(branch, Likely::Then);
  Block *body = branch.thenBlock();
  body->getOperations().splice(body->begin(), op.getBody()->getOperations());
  op.erase();
}

static void expandEachBlock(EachBlockOp op) {
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         op.getBody()->getOperations());
  op.erase();
}

void simt::expandBlockRegions(ir::KernelOp kernel) {
  kernel.walk([](Operation *op) {
    TypeSwitch<Operation *>(op).Case(expandLeader).Case(expandEachBlock);
  });
}

void simt::inlineStep(RewriterBase &rewriter, StepOp step, Value thread) {
  Operation *yield = step.getBody()->getTerminator();
  rewriter.inlineBlockBefore(step.getBody(), step, thread);
  rewriter.replaceOp(step, yield->getOperands());
  rewriter.eraseOp(yield);
}

/// Each op splits its block, which moves all that
/// follows it. Going backwards moves an op once, where the conversion driver
/// would move it, and record the move, for every op before it.
LogicalResult simt::lowerControlFlow(ir::KernelOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();

  SmallVector<Operation *> ops;
  kernel.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
      ops.push_back(op);
  });
  PatternRewriter rewriter(kernel.getContext());
  for (Operation *op : ops)
    if (failed(applicator.matchAndRewrite(op, rewriter)))
      return op->emitOpError("cannot be lowered to branches");
  return success();
}
