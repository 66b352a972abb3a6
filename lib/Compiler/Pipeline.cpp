#include "topk/Compiler/Pipeline.h"

#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void topk::registerDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, ir::TopkDialect, math::MathDialect,
                  scf::SCFDialect, simt::SimtDialect>();
}

void topk::buildSimtPipeline(OpPassManager &passes) {
  OpPassManager &kernel = passes.nest<ir::KernelOp>();
  auto simplify = [&] {
    kernel.addPass(ir::createSimplifyScalarsPass());
    kernel.addPass(createCanonicalizerPass());
    kernel.addPass(createCSEPass());
  };
  simplify();
  kernel.addPass(ir::createExpandSumsPass());
  kernel.addPass(ir::createExpandPrefixesPass());
  kernel.addPass(ir::createExpandSelectionsPass());
  simplify();
  kernel.addPass(ir::createExpandCutoffsPass());
  kernel.addPass(ir::createSplitOnChipPass());
  simplify();
  kernel.addPass(createConvertTopkToSimtPass());
  kernel.addPass(simt::createMaterializeBuffersPass());
  simplify();
  kernel.addPass(simt::createExpandStreamsPass());
  kernel.addPass(simt::createExpandTablesPass());
  kernel.addPass(simt::createHoistClearsPass());
  kernel.addPass(simt::createAllocateSharedPass());
  kernel.addPass(simt::createInsertBarriersPass());
}
