// The conversions from sets to threads, and from threads to NVVM.

include "mlir/Pass/PassBase.td"

def ConvertTopkToSimtPass : Pass<"convert-topk-to-simt", "::topk::ir::KernelOp"> {
  let summary = "Applies the schedule";
  let description = [{
    Each consumer of a set becomes a sweep, with steps before and after it that
    prepare and combine its result. Up to 32 neighbouring consumers of one set
    share a sweep. Maps, filters and slices remain, as the recipes of the swept
    sets.
  }];
  let dependentDialects = ["::topk::simt::SimtDialect"];
}

def ConvertSimtToNVVMPass : Pass<"convert-simt-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lowers scheduled kernels to the NVVM and LLVM dialects";
  let description = [{
    Kernels get the signature that `topk/Support/KernelABI.h` describes. 16-bit
    floats become integers, so that moving one never changes its bits.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::cf::ControlFlowDialect", "::topk::simt::SimtDialect"
  ];
}
