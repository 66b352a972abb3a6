// The conversions from sets to threads, and from threads to NVVM or LLVM.

include "mlir/Pass/PassBase.td"

def ConvertTopkToSimtPass : Pass<"convert-topk-to-simt", "::topk::ir::KernelOp"> {
  let summary = "Applies the schedule";
  let description = [{
    Each `topk.fused` becomes a sweep, with the code that prepares its consumers'
    results before it, and the code that combines them after it. Buffers, histograms
    and tables become shared arrays. Appends, reductions, scans and rankings become
    ops of their own, which later passes lower for the team. Views and sinks remain,
    until the sweeps that use them are expanded.

    From `test/Conversion/topk-to-simt.mlir`,

    ```mlir
    %kept = topk.fused %set : !topk.set<i32> -> (!topk.set<i32>) {
      %0 = topk.compact %set : !topk.set<i32>
      topk.yield %0 : !topk.set<i32>
    }
    ```

    becomes, in outline:

    ```mlir
    %words = simt.alloc : !simt.array<32 x i32>
    %counter = simt.alloc : !simt.array<1 x i32>
    simt.clear %counter
    %limit = simt.capacity_limit
    %capacity = arith.minui %limit, %c16 : i32
    simt.sweep %window : !topk.set<i32> (%score: i32, %index: i32) {
      simt.append to %counter capacity %capacity (%slot: i32) {
        simt.store exclusive %score, %words[2 * %slot]
        simt.store exclusive %index, %words[2 * %slot + 1]
      }
    }
    %size = simt.load %counter[0]
    %fits = arith.cmpi ule, %size, %capacity : i32
    simt.trace_buffer %size, %fits
    %kept = simt.cached %window in %words size %size if %fits ...
    ```
  }];
  let dependentDialects = ["::topk::simt::SimtDialect"];
}

def ConvertSimtToNVVMPass : Pass<"convert-simt-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lowers scheduled kernels to the NVVM and LLVM dialects";
  let description = [{
    Kernels get the signature that `topk/Support/KernelABI.h` describes. 16-bit
    floats become integers, so that moving one never changes its bits.

    From `test/Conversion/simt-to-nvvm.mlir`,

    ```mlir
    simt.barrier team
    simt.step (%thread: i32) {
      %0:4 = simt.vector_load %in[%row, %row] + %thread : !topk.matrix<f32>
      %1 = simt.atomic_add %0#0, %array[%0#1] in %0#2 : !simt.array<4 x i32>
      simt.yield
    }
    ```

    becomes, in outline:

    ```mlir
    %thread = nvvm.read.ptx.sreg.tid.x
    nvvm.cluster.arrive {aligned}
    nvvm.cluster.wait {aligned}
    nvvm.griddepcontrol wait
    nvvm.griddepcontrol launch_dependents
    %0 = llvm.load %address {alignment = 16} : !llvm.ptr<1> -> vector<4xi32>
    %theirs = nvvm.mapa %array, %block : !llvm.ptr<3> -> !llvm.ptr<7>
    %1 = llvm.atomicrmw add %element, %value monotonic : !llvm.ptr<7>, i32
    ```
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::cf::ControlFlowDialect", "::topk::simt::SimtDialect"
  ];
}

def ConvertSimtToLLVMPass : Pass<"convert-simt-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lowers kernels that are scheduled for a CPU to the LLVM dialect";
  let description = [{
    A kernel becomes a function that takes some rows in turn, with the signature that
    `topk/Support/KernelABI.h` describes. Shared arrays lie in memory of the thread's
    own, so they need no atomics and no barriers. A barrier of the team is a call.

    From `test/Conversion/simt-to-llvm.mlir`,

    ```mlir
    simt.step (%thread: i32) {
      %0 = simt.atomic_add %one, %bins[%row] : !simt.array<4 x i32>
      simt.yield
    }
    simt.barrier block
    simt.barrier team
    ```

    becomes, in outline:

    ```mlir
    %0 = llvm.load %element : !llvm.ptr -> i32
    %1 = llvm.add %0, %one : i32
    llvm.store %1, %element : i32, !llvm.ptr
    llvm.call %wait(%team) : !llvm.ptr, (!llvm.ptr) -> ()
    ```
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::vector::VectorDialect", "::topk::simt::SimtDialect"
  ];
}
