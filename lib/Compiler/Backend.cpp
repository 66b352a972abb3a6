#include "Backend.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace topk;

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(const Architecture &architecture, int ptxVersion) {
  llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *const target = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  llvm::TargetOptions options;
  // Two evaluations of an entry region must agree to the bit.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, "sm_" + std::to_string(architecture.sm),
      "+ptx" + std::to_string(ptxVersion), options, std::nullopt, std::nullopt,
      llvm::CodeGenOptLevel::Aggressive));
}

/// The lowest that holds the code, since a driver refuses any newer than
/// itself.
static int getPtxVersion(const llvm::Module &module,
                         const Architecture &architecture) {
  bool fences = llvm::any_of(module, [](const llvm::Function &function) {
    return function.getName().contains("sync_restrict");
  });
  return std::max(architecture.ptxVersion, fences ? kSharedFencePtxVersion : 0);
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  // The passes have already unrolled and vectorised what gains from it.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = false;
  tuning.LoopVectorization = tuning.SLPVectorization = false;

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

static llvm::LogicalResult addLineTables(mlir::ModuleOp module) {
  mlir::PassManager passes(module.getContext());
  passes.addPass(mlir::LLVM::createDIScopeForLLVMFuncOpPass());
  return passes.run(module);
}

llvm::FailureOr<std::string> topk::emitCode(mlir::ModuleOp module,
                                            const Architecture &architecture,
                                            Stage stage) {
  mlir::MLIRContext &context = *module.getContext();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
  mlir::registerNVVMDialectTranslation(context);
  if (stage == Stage::Bitcode && failed(addLineTables(module)))
    return llvm::failure();

  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> code =
      mlir::translateModuleToLLVMIR(module, llvmContext, "topk");
  if (!code)
    return llvm::failure();
  std::unique_ptr<llvm::TargetMachine> machine =
      createTargetMachine(architecture, getPtxVersion(*code, architecture));
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  optimize(*code, *machine);

  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (stage == Stage::Llvm) {
    stream << *code;
  } else if (stage == Stage::Bitcode) {
    llvm::WriteBitcodeToFile(*code, stream);
  } else {
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                     llvm::CodeGenFileType::AssemblyFile))
      return module.emitError("this build of LLVM cannot emit PTX");
    passes.run(*code);
  }
  return std::string(output);
}
