#include "Backend.h"

#include "Optimizer.h"
#include "PtxGuards.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace topk;

static llvm::TargetOptions getTargetOptions() {
  llvm::TargetOptions options;
  // Two evaluations of an entry region must agree to the bit.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return options;
}

/// Gives nothing if LLVM does not know the processor.
static std::unique_ptr<llvm::TargetMachine>
createCpuMachine(llvm::StringRef processor) {
  llvm::Triple triple(llvm::sys::getProcessTriple());
  static const llvm::Target *const target = [&] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  auto [name, features] = processor.split(',');
  std::unique_ptr<llvm::MCSubtargetInfo> generic(
      target->createMCSubtargetInfo(triple, /*CPU=*/"", /*Features=*/""));
  if (!generic->isCPUStringValid(name))
    return nullptr;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, name, features, getTargetOptions(), llvm::Reloc::PIC_,
      std::nullopt, llvm::CodeGenOptLevel::Default));
}

static std::unique_ptr<llvm::TargetMachine>
createGpuMachine(const Architecture &architecture, int ptxVersion) {
  llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *const target = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Addresses in shared memory take 32 bits. The option is global, but this
    // copy of LLVM is private.
    llvm::cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "",
                                                                       "true");
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, "sm_" + std::to_string(architecture.sm),
      "+ptx" + std::to_string(ptxVersion), getTargetOptions(), std::nullopt,
      std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

/// The lowest that holds the code, since a driver refuses any newer than
/// itself.
static int getPtxVersion(const llvm::Module &module,
                         const Architecture &architecture) {
  bool isNew = llvm::any_of(module, [](const llvm::Function &function) {
    return function.getName().contains("sync_restrict") ||
           function.getName().contains("bulk.prefetch");
  });
  return std::max(architecture.ptxVersion, isNew ? kNewPtxVersion : 0);
}

static llvm::LogicalResult addLineTables(mlir::ModuleOp module) {
  mlir::PassManager passes(module.getContext());
  passes.addPass(mlir::LLVM::createDIScopeForLLVMFuncOpPass());
  return passes.run(module);
}

llvm::FailureOr<std::string> topk::emitCode(mlir::ModuleOp module,
                                            const Target &target, Stage stage) {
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
  const Architecture *gpu = findArchitecture(target.sm);
  std::unique_ptr<llvm::TargetMachine> machine =
      target.isCpu() ? createCpuMachine(target.processor)
                     : createGpuMachine(*gpu, getPtxVersion(*code, *gpu));
  if (!machine)
    return module.emitError("LLVM knows no processor named '")
           << target.name() << "'";
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  optimize(*code, *machine);
  if (!target.isCpu())
    for (llvm::Function &function : *code)
      guardAgainstAssembler(function, *machine);

  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (stage == Stage::Llvm) {
    stream << *code;
  } else if (stage == Stage::Bitcode) {
    llvm::WriteBitcodeToFile(*code, stream);
  } else {
    std::unique_ptr<llvm::legacy::PassManager> passes =
        target.isCpu() ? std::make_unique<llvm::legacy::PassManager>()
                       : std::make_unique<PtxPassManager>();
    if (machine->addPassesToEmitFile(*passes, stream, nullptr,
                                     stage == Stage::Object
                                         ? llvm::CodeGenFileType::ObjectFile
                                         : llvm::CodeGenFileType::AssemblyFile))
      return module.emitError("LLVM cannot emit such code for ")
             << target.name();
    passes->run(*code);
  }
  return std::string(output);
}
