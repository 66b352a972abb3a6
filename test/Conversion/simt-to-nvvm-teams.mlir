// RUN: topk-opt %s --convert-simt-to-nvvm --split-input-file | FileCheck %s

// In a branch, each group of four lanes has the mask 15 << (lane & 28).
// CHECK-LABEL: llvm.func @part_of_a_warp_names_only_its_own_lanes
// CHECK-SAME: nvvm.reqntid = array<i32: 64>
// CHECK: %[[FOUR:.*]] = llvm.mlir.constant(15 : i32)
// CHECK-NEXT: %[[LANE:.*]] = nvvm.read.ptx.sreg.laneid
// CHECK-NEXT: %[[GROUP:.*]] = llvm.mlir.constant(28 : i32)
// CHECK-NEXT: %[[FIRST:.*]] = llvm.and %[[LANE]], %[[GROUP]]
// CHECK-NEXT: %[[MASK:.*]] = llvm.shl %[[FOUR]], %[[FIRST]]
// A shuffle's bounds are 28 << 8 | 31.
// CHECK-NEXT: %[[BOUNDS:.*]] = llvm.mlir.constant(7199 : i32)
// CHECK-NEXT: nvvm.shfl.sync bfly %[[MASK]], %{{.*}}, %arg1, %[[BOUNDS]]
// CHECK: %[[MASK:.*]] = llvm.shl
// CHECK-NEXT: %[[VOTES:.*]] = nvvm.vote.sync ballot %[[MASK]]
// CHECK-NEXT: %[[OWN:.*]] = llvm.and %[[VOTES]], %[[MASK]]
// CHECK: llvm.lshr %[[OWN]]
// CHECK: %[[MASK:.*]] = llvm.shl
// CHECK-NEXT: nvvm.bar.warp.sync %[[MASK]]
topk.kernel @part_of_a_warp_names_only_its_own_lanes(%out: !topk.matrix<i32>, %n: i32)
    schedule<threads = 4, capacity = 0, rows_per_block = 16>
    target<sm = 80, shared_bytes = 0> {
  %row = topk.row
  %mine = arith.cmpi eq, %row, %n : i32
  scf.if %mine {
    simt.step (%thread: i32) {
      %0 = simt.shuffle %thread xor %n {lanes = 4 : i32}
      %1 = arith.cmpi eq, %0, %n : i32
      %2 = simt.ballot %1 {lanes = 4 : i32}
      simt.global_store %2, %out[%n, %n] : !topk.matrix<i32>
      simt.yield
    }
    simt.barrier block
  }
}

// -----

// CHECK-LABEL: llvm.func @outside_branches_the_rows_of_a_warp_share_a_mask
// CHECK: %[[EXISTING:.*]] = nvvm.vote.sync ballot
// CHECK: nvvm.shfl.sync bfly %[[EXISTING]]
// CHECK: nvvm.vote.sync ballot %[[EXISTING]]
// CHECK: nvvm.bar.warp.sync %[[EXISTING]]
topk.kernel @outside_branches_the_rows_of_a_warp_share_a_mask(%n: i32)
    schedule<threads = 4, capacity = 0, rows_per_block = 16>
    target<sm = 80, shared_bytes = 0> {
  simt.step (%thread: i32) {
    %0 = simt.shuffle %thread xor %n {lanes = 4 : i32}
    %holds = arith.cmpi eq, %0, %n : i32
    %1 = simt.ballot %holds {lanes = 4 : i32}
    simt.yield
  }
  simt.barrier block
}

// -----

// CHECK-LABEL: llvm.func @each_arm_of_a_step_waits_for_the_last_kernel
// CHECK-NOT: griddepcontrol
// CHECK: llvm.cond_br
// CHECK: nvvm.griddepcontrol wait
// CHECK: llvm.load
// CHECK: nvvm.griddepcontrol wait
// CHECK: llvm.store
topk.kernel @each_arm_of_a_step_waits_for_the_last_kernel(%out: !topk.matrix<i32>, %n: i32)
    schedule<threads = 32, capacity = 0> target<sm = 90, shared_bytes = 0> {
  simt.step (%thread: i32) {
    %mine = arith.cmpi eq, %thread, %n : i32
    scf.if %mine {
      %0 = simt.global_load %out[%n, %thread] : !topk.matrix<i32>
    } else {
      simt.global_store %n, %out[%n, %thread] : !topk.matrix<i32>
    }
    simt.yield
  }
}

// -----

// CHECK-LABEL: llvm.func @one_thread_needs_no_barrier
// CHECK-NOT: {{nvvm.bar}}
topk.kernel @one_thread_needs_no_barrier()
    schedule<threads = 1, capacity = 0, rows_per_block = 32>
    target<sm = 80, shared_bytes = 0> {
  simt.barrier block
}

// -----

// CHECK-LABEL: llvm.func @the_workspace_and_its_slots_are_the_last_arguments
// CHECK-SAME: %arg2: i32, %arg3: !llvm.struct<{{.*}}>, %arg4: i32)
// The list starts 3 words for each slot past the 64 of the other array's lines.
// CHECK: %[[WORDS:.*]] = llvm.mlir.constant(3 : i32)
// CHECK-NEXT: %[[BEFORE:.*]] = llvm.mul %arg4, %[[WORDS]]
// CHECK-NEXT: %[[FIXED:.*]] = llvm.mlir.constant(64 : i32)
// CHECK-NEXT: llvm.add %[[BEFORE]], %[[FIXED]]
// CHECK-NEXT: llvm.extractvalue %arg3[0]
// CHECK: llvm.intr.assume %{{.*}} ["align"(%[[LIST:[0-9]+]],
// CHECK: %[[ELEMENT:.*]] = llvm.getelementptr %[[LIST]]
// CHECK-NEXT: llvm.store %arg4, %[[ELEMENT]] {{.*}} !llvm.ptr<1>
topk.kernel @the_workspace_and_its_slots_are_the_last_arguments(%n: i32)
    schedule<threads = 32, capacity = 0, long_sorts = true>
    target<sm = 80, shared_bytes = 0> {
  %fixed = simt.alloc at 0 : !simt.array<40 x i32, workspace>
  %list = simt.alloc at 12 : !simt.array<2 x i32, slots>
  %slots = simt.slots
  simt.store %slots, %list[%n] : !simt.array<2 x i32, slots>
}

// -----

// CHECK-LABEL: llvm.func @a_grids_barriers
// The team's first block clears its barrier and the zeroed array: 64 words.
// CHECK: llvm.mlir.constant(64 : i32)
// CHECK: llvm.store %{{.*}} : i32, !llvm.ptr<1>
// CHECK: nvvm.barrier0
// Every block arrives at the driver's barrier, even one that has no row.
// CHECK: nvvm.read.ptx.sreg.envreg1
// CHECK: llvm.fence syncscope("device") release
// CHECK: llvm.atomicrmw add %{{.*}} syncscope("device") monotonic
// CHECK: %[[HAS_ROW:.*]] = llvm.icmp "ult" %arg2, %arg4
// CHECK-NEXT: llvm.cond_br %[[HAS_ROW]]
// The light barrier only waits there.
// CHECK-NOT: {{llvm.fence|llvm.atomicrmw}}
// CHECK: nvvm.read.ptx.sreg.envreg1
// CHECK: llvm.load %{{.*}} atomic syncscope("device") acquire
// CHECK: nvvm.barrier0
// The full one is in the workspace.
// CHECK: nvvm.barrier0
// CHECK: llvm.extractvalue %arg5[0]
// CHECK: llvm.fence syncscope("device") release
// CHECK: %[[OLD:.*]] = llvm.atomicrmw add %[[WORD:.*]], %{{.*}} syncscope("device") monotonic
// CHECK: %[[NOW:.*]] = llvm.load %[[WORD]] atomic syncscope("device") acquire
// CHECK-NEXT: llvm.xor %[[NOW]], %[[OLD]]
// CHECK: nvvm.barrier0
topk.kernel @a_grids_barriers(%block: i32, %blocks: i32, %row: i32)
    schedule<threads = 64, capacity = 0, grid = true>
    target<sm = 80, shared_bytes = 0> {
  simt.assign %block of %blocks to %row
  %sums = simt.alloc zeroed at 128 : !simt.array<32 x i32, workspace>
  simt.barrier team light
  simt.barrier team
}
