#include "Optimizer.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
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

void topk::optimize(llvm::Module &module, llvm::TargetMachine &machine) {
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
      // On a GPU, the driver's assembler still optimises the kernel.
      machine.setOptLevel(llvm::CodeGenOptLevel::None);
      splitLongBlocks(function);
      functions.invalidate(function, llvm::PreservedAnalyses::none());
    } else {
      buildOptimizer().run(function, functions);
    }
    // Our passes have unrolled what gains from it. The assembler would unroll
    // loops of few rounds too, which lengthens both code and compilation.
    for (llvm::Loop *loop :
         functions.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder())
      loop->setLoopAlreadyUnrolled();
  }
}
