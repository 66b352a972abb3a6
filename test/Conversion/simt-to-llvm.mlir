// RUN: topk-opt %s --topk-set-schedule="threads=1 cpu grid" --convert-simt-to-llvm | FileCheck %s
// RUN: not topk-opt %s --topk-set-schedule="threads=1 cpu grid" --convert-simt-to-nvvm 2>&1 | FileCheck %s --check-prefix=NVVM
// RUN: not topk-opt %s --topk-set-schedule="grid" --convert-simt-to-llvm 2>&1 | FileCheck %s --check-prefix=GPU

// NVVM: is for a CPU; run 'convert-simt-to-llvm' instead
// GPU: is for a GPU; run 'convert-simt-to-nvvm' instead

// CHECK-LABEL: llvm.func @only_the_workspace_needs_atomics(%arg0: !llvm.ptr)
// The counter is on the stack.
// CHECK: %[[COUNTER:.*]] = llvm.alloca %{{.*}} x i32
// Each row but the first waits for the one before. The leader then clears.
// CHECK: llvm.call
// CHECK: llvm.intr.memset
// CHECK: llvm.call
// CHECK-NOT: llvm.atomicrmw
// CHECK: %[[OLD:.*]] = llvm.load %[[ELEMENT:.*]] {alignment = 4
// CHECK-NEXT: %[[NEW:.*]] = llvm.add %[[OLD]]
// CHECK: llvm.store %[[NEW]]
// CHECK: llvm.getelementptr %[[COUNTER]]
// CHECK: llvm.atomicrmw add
// Of the three barriers, only the last is a call.
// CHECK: llvm.call
// CHECK-NOT: llvm.call
topk.kernel @only_the_workspace_needs_atomics(%one: i32) {
  %row = topk.row
  %bins = simt.alloc at 0 : !simt.array<4 x i32>
  %counter = simt.alloc at 16 : !simt.array<1 x i32>
  %total = simt.alloc zeroed at 128 : !simt.array<1 x i32, workspace>
  simt.step (%thread: i32) {
    %0 = simt.atomic_add %one, %bins[%row] : !simt.array<4 x i32>
    simt.store %0, %counter[%thread] : !simt.array<1 x i32>
    %1 = simt.atomic_add %one, %total[%thread] : !simt.array<1 x i32, workspace>
    simt.yield
  }
  simt.barrier block
  simt.barrier team light
  simt.barrier team
}
