// Runs the compiler's passes on a file of MLIR.

#include "topk/Compiler/Pipeline.h"
#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace topk;

int main(int argc, char **argv) {
  registerCanonicalizerPass();
  registerCSEPass();
  ir::registerTopkPasses();
  simt::registerSimtPasses();
  registerTopkConversionPasses();
  PassPipelineRegistration<> toSimt(
      "topk-lower-to-simt",
      "Lowers scheduled kernels to steps, arrays and barriers",
      buildSimtPipeline);
  PassPipelineRegistration<> toNvvm(
      "topk-lower-to-nvvm", "Lowers scheduled kernels to NVVM and LLVM",
      [](OpPassManager &passes) {
        buildSimtPipeline(passes);
        passes.addPass(createConvertSimtToNVVMPass());
      });

  DialectRegistry registry;
  registerDialects(registry);
  return asMainReturnCode(
      MlirOptMain(argc, argv, "The topk compiler's passes\n", registry));
}
