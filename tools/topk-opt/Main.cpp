// Runs the compiler's passes on a file of MLIR.

#include "TrialParse.h"

#include "topk/Compiler/Pipeline.h"
#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;
using namespace topk;

static void registerPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  ir::registerTopkPasses();
  simt::registerSimtPasses();
  registerTopkConversionPasses();
  PassPipelineRegistration<> toSimt(
      "topk-lower-to-simt",
      "Lowers scheduled kernels to steps, arrays and barriers",
      [](OpPassManager &passes) { buildSimtPipeline(passes); });
  PassPipelineRegistration<> toNvvm(
      "topk-lower-to-nvvm", "Lowers scheduled kernels to NVVM and LLVM",
      [](OpPassManager &passes) {
        buildSimtPipeline(passes);
        passes.addPass(createConvertSimtToNVVMPass());
      });
  PassPipelineRegistration<> toLlvm(
      "topk-lower-to-llvm",
      "Lowers kernels that are scheduled for a CPU to LLVM",
      [](OpPassManager &passes) {
        buildSimtPipeline(passes);
        passes.addPass(createConvertSimtToLLVMPass());
      });
}

static LogicalResult run(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  auto [inputName, outputName] = registerAndParseCLIOptions(
      argc, argv, "The topk compiler's passes\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(argc, argv, inputName, outputName, registry);

  llvm::InitLLVM init(argc, argv);
  std::string error;
  auto input = openInputFile(inputName, &error);
  auto output = input ? openOutputFile(outputName, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << '\n';
    return failure();
  }
  if (failed(tryParsing(*input, config.inputSplitMarker(), registry)) ||
      failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure();
  output->keep();
  return success();
}

int main(int argc, char **argv) {
  registerPasses();
  return asMainReturnCode(run(argc, argv));
}
