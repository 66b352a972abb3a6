#include "Backend.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/CorrelatedValuePropagation.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/GVN.h"
#include "llvm/Transforms/Scalar/InferAlignment.h"
#include "llvm/Transforms/Scalar/JumpThreading.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/Reassociate.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace topk;

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(const Architecture &architecture, int ptxVersion) {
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
  bool isNew = llvm::any_of(module, [](const llvm::Function &function) {
    return function.getName().contains("sync_restrict") ||
           function.getName().contains("bulk.prefetch");
  });
  return std::max(architecture.ptxVersion, isNew ? kNewPtxVersion : 0);
}

/// The passes that every kernel gets.
static llvm::FunctionPassManager buildCleanup() {
  using namespace llvm;
  FunctionPassManager passes;
  passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  passes.addPass(EarlyCSEPass());
  passes.addPass(SimplifyCFGPass());
  return passes;
}

/// A default pipeline takes three times as long for much the same code, mostly
/// in simplifying after passes that a kernel does not need.
static llvm::FunctionPassManager buildOptimizer() {
  using namespace llvm;
  FunctionPassManager passes;
  passes.addPass(InstCombinePass());
  passes.addPass(JumpThreadingPass());
  passes.addPass(CorrelatedValuePropagationPass());
  passes.addPass(ReassociatePass());
  LoopPassManager loops;
  loops.addPass(LoopRotatePass());
  loops.addPass(LICMPass(LICMOptions()));
  passes.addPass(
      createFunctionToLoopPassAdaptor(std::move(loops), /*UseMemorySSA=*/true));
  passes.addPass(GVNPass());
  passes.addPass(ADCEPass());
  passes.addPass(InferAlignmentPass());
  passes.addPass(InstCombinePass());
  passes.addPass(SimplifyCFGPass());
  return passes;
}

/// The most instructions in a chain in which each uses the one before.
static size_t measureLongestChain(const llvm::Function &function) {
  llvm::DenseMap<const llvm::Value *, size_t> lengths;
  size_t longest = 0;
  for (const llvm::Instruction &instruction : llvm::instructions(function)) {
    size_t before = 0;
    for (const llvm::Value *operand : instruction.operands())
      before = std::max(before, lengths.lookup(operand));
    longest = std::max(longest, lengths[&instruction] = before + 1);
  }
  return longest;
}

namespace {
struct CodeSize {
  void add(const llvm::BasicBlock &block) {
    // The back end expands a 128-bit division into a loop of about this size.
    constexpr size_t kDivisionInstructions = 64, kDivisionBlocks = 6;
    size_t divisions = llvm::count_if(block, [](const llvm::Instruction &op) {
      return op.isIntDivRem() && op.getType()->getScalarSizeInBits() > 64;
    });
    instructions += block.size() + divisions * kDivisionInstructions;
    blocks += 1 + divisions * kDivisionBlocks;
  }
  size_t getProduct() const { return instructions * blocks; }

  size_t instructions = 0, blocks = 0;
};
} // namespace

/// The most code that one path through the function meets. A path that enters a
/// loop meets all of it.
static CodeSize measureLongestPath(const llvm::Function &function,
                                   const llvm::LoopInfo &loops) {
  auto isShorter = [](const CodeSize &a, const CodeSize &b) {
    return a.getProduct() < b.getProduct();
  };
  llvm::DenseMap<const llvm::BasicBlock *, CodeSize> upTo;
  CodeSize longest;
  for (const llvm::BasicBlock *block :
       llvm::ReversePostOrderTraversal(&function)) {
    CodeSize size;
    for (const llvm::BasicBlock *before : llvm::predecessors(block))
      size = std::max(size, upTo.lookup(before), isShorter);
    const llvm::Loop *loop = loops.getLoopFor(block);
    if (!loop)
      size.add(*block);
    else if (loop->isOutermost() && loop->getHeader() == block)
      for (const llvm::BasicBlock *member : loop->blocks())
        size.add(*member);
    longest = std::max(longest, upTo[block] = size, isShorter);
  }
  return longest;
}

/// Whether LLVM's optimisers would take more than some 20 seconds. Their time
/// grows with the product of the instructions and the blocks along a path, with
/// the square of the length of a block or a chain, and faster still with the
/// depth of loops. test/Compiler/optimised.test keeps the shipped kernels below
/// these.
static bool isTooLargeToOptimize(const llvm::Function &function,
                                 const llvm::LoopInfo &loops) {
  constexpr size_t kMaxInstructions = 100'000, kMaxProduct = 160'000'000;
  constexpr size_t kMaxLength = 6000, kMaxLoopDepth = 12;
  CodeSize whole;
  for (const llvm::BasicBlock &block : function)
    whole.add(block);
  return whole.instructions > kMaxInstructions ||
         measureLongestPath(function, loops).getProduct() > kMaxProduct ||
         measureLongestChain(function) > kMaxLength ||
         llvm::any_of(function, [&](const llvm::BasicBlock &block) {
           return block.size() > kMaxLength ||
                  loops.getLoopDepth(&block) > kMaxLoopDepth;
         });
}

/// Instruction selection takes a block at a time, in more than linear time.
static void splitLongBlocks(llvm::Function &function) {
  constexpr int kLength = 256;
  // It goes backwards, since a split moves all that follows it.
  for (llvm::BasicBlock *block :
       llvm::to_vector(llvm::make_pointer_range(function))) {
    int length = 0;
    for (llvm::Instruction *cut = block->getTerminator();
         cut && !llvm::isa<llvm::PHINode, llvm::AllocaInst>(cut);) {
      llvm::Instruction *previous = cut->getPrevNode();
      if (++length % kLength == 0)
        block->splitBasicBlock(cut);
      cut = previous;
    }
  }
}

/// The assembler converts a byte or a half of a word straight to a float, and
/// takes it as signed if it was sign-extended, even where the conversion is
/// unsigned. A negative field therefore gets the signed conversion, which is
/// exact, plus 2^32.
static void guardUnsignedConversions(llvm::Function &function) {
  constexpr unsigned kWordBits = 32, kMostFieldBits = 16;
  const llvm::DataLayout &layout = function.getDataLayout();
  for (llvm::Instruction &conversion :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::UIToFPInst>(conversion))
      continue;
    llvm::Value *field = conversion.getOperand(0);
    if (!field->getType()->isIntegerTy(kWordBits) ||
        llvm::ComputeMaxSignificantBits(field, layout) > kMostFieldBits ||
        llvm::isKnownNonNegative(field, layout))
      continue;
    llvm::IRBuilder<> builder(&conversion);
    llvm::Value *asSigned = builder.CreateSIToFP(field, conversion.getType());
    llvm::Value *wrapped = builder.CreateFAdd(
        asSigned, llvm::ConstantFP::get(conversion.getType(), 0x1p32));
    conversion.replaceAllUsesWith(
        builder.CreateSelect(builder.CreateIsNeg(field), wrapped, asSigned));
    conversion.eraseFromParent();
  }
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    buildCleanup().run(function, functions);
    if (isTooLargeToOptimize(
            function, functions.getResult<llvm::LoopAnalysis>(function))) {
      // The driver's assembler still optimises the kernel.
      machine.setOptLevel(llvm::CodeGenOptLevel::None);
      splitLongBlocks(function);
      functions.invalidate(function, llvm::PreservedAnalyses::none());
    } else {
      buildOptimizer().run(function, functions);
    }
    guardUnsignedConversions(function);
    // Our passes have unrolled what gains from it. The assembler would unroll
    // loops of few rounds too, which lengthens both code and compilation.
    for (llvm::Loop *loop :
         functions.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder())
      loop->setLoopAlreadyUnrolled();
  }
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
