#include "topk/Compiler/Pipeline.h"

#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void topk::registerDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, ir::TopkDialect, math::MathDialect,
                  scf::SCFDialect, simt::SimtDialect, vector::VectorDialect>();
}

static void addSimplification(OpPassManager &kernel) {
  kernel.addPass(topk::ir::createSimplifyScalarsPass());
  kernel.addPass(topk::ir::createCanonicalizePass());
  kernel.addPass(createCSEPass());
}

void topk::buildSimtPipeline(OpPassManager &passes, bool remarks) {
  OpPassManager &kernel = passes.nest<ir::KernelOp>();
  // New branches are marked first, since simplifying may swap their arms.
  auto markAndSimplify = [&] {
    kernel.addPass(ir::createMarkLikelyPass());
    addSimplification(kernel);
  };
  markAndSimplify();
  kernel.addPass(ir::createIndexShortRowsPass());
  kernel.addPass(ir::createExpandSumsPass());
  kernel.addPass(ir::createExpandPrefixesPass());
  kernel.addPass(ir::createExpandSelectionsPass());
  markAndSimplify();
  kernel.addPass(ir::createExpandCutoffsPass());
  kernel.addPass(ir::createDeferUpdatesPass());
  kernel.addPass(ir::createShareReadsPass());
  kernel.addPass(ir::createSplitOnChipPass());
  markAndSimplify();
  kernel.addPass(ir::createFuseConsumersPass());
  if (remarks)
    kernel.addPass(ir::createReportReadsPass());

  kernel.addPass(createConvertTopkToSimtPass());
  kernel.addPass(simt::createExpandSinksPass());
  kernel.addPass(simt::createMaterializeBuffersPass());
  kernel.addPass(simt::createExpandCollectivesPass());
  kernel.addPass(simt::createExpandTracePass());
  addSimplification(kernel);
  kernel.addPass(simt::createScreenStreamsPass());
  kernel.addPass(simt::createAssignBlocksPass());
  kernel.addPass(simt::createExpandRunsPass());
  kernel.addPass(simt::createExpandStreamsPass());
  kernel.addPass(simt::createExpandTablesPass());
  kernel.addPass(simt::createVectorizePass());
  kernel.addPass(simt::createExpandAppendsPass());
  kernel.addPass(simt::createHoistClearsPass());
  kernel.addPass(simt::createAllocateSharedPass());
  kernel.addPass(simt::createAllocateWorkspacePass());
  kernel.addPass(simt::createInsertBarriersPass());
}
