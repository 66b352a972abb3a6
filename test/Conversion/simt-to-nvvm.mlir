// RUN: topk-opt %s --convert-simt-to-nvvm --split-input-file | FileCheck %s

// CHECK: llvm.mlir.global external @topk_shared_32_16() {addr_space = 3
// CHECK-LABEL: llvm.func @a_cluster_kernel
// CHECK-SAME: (%arg0: !llvm.struct<(ptr<1>, i64, i64, i32, i32)>, %arg1: i32, %arg2: i32)
// CHECK-SAME: nvvm.kernel, nvvm.minctasm = 2 : i32, nvvm.reqntid = array<i32: 64>
// CHECK: nvvm.read.ptx.sreg.clusterid.x
// CHECK: nvvm.cluster.arrive
// CHECK-NEXT: nvvm.cluster.wait
// CHECK: nvvm.griddepcontrol wait
// CHECK: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xi32>
// CHECK: nvvm.mapa
// CHECK: llvm.atomicrmw add {{.*}} : !llvm.ptr<7>, i32
topk.kernel @a_cluster_kernel(%in: !topk.matrix<f32>)
    schedule<threads = 64, capacity = 0, resident_blocks = 2, cluster = true>
    target<sm = 90, shared_bytes = 1024> {
  %row = topk.row
  %array = simt.alloc at 32 : !simt.array<4 x i32>
  simt.barrier team
  simt.step (%thread: i32) {
    %0:4 = simt.vector_load %in[%row, %row] + %thread : !topk.matrix<f32>
    %1 = simt.atomic_add %0#0, %array[%0#1] in %0#2 : !simt.array<4 x i32>
    simt.yield
  }
}

// -----

// CHECK: llvm.mlir.global external @topk_shared_64_64()
// CHECK-LABEL: llvm.func @rows_that_share_a_block_have_their_own_arrays
// CHECK-SAME: nvvm.reqntid = array<i32: 128>
// CHECK: llvm.icmp "ult" %{{.*}}, %arg1
// CHECK: nvvm.bar.warp.sync
topk.kernel @rows_that_share_a_block_have_their_own_arrays()
    schedule<threads = 32, capacity = 0, rows_per_block = 4>
    target<sm = 80, shared_bytes = 1024> {
  %array = simt.alloc at 16 : !simt.array<4 x i32>
  simt.clear %array : !simt.array<4 x i32>
  simt.barrier block
}

// -----

// CHECK-LABEL: llvm.func @bfloat16_stays_an_integer
// CHECK-NOT: {{griddepcontrol|: bf16}}
// CHECK: llvm.load {{.*}} -> i16
// CHECK: llvm.shl
// CHECK-NOT: {{griddepcontrol|: bf16}}
topk.kernel @bfloat16_stays_an_integer(%in: !topk.matrix<bf16>, %out: !topk.matrix<f32>)
    schedule<threads = 32, capacity = 0> target<sm = 80, shared_bytes = 0> {
  %row = topk.row
  %zero = arith.constant 0.0 : bf16
  %0 = topk.gather %in[%row, %row] else %zero : !topk.matrix<bf16>
  %1 = arith.extf %0 : bf16 to f32
  simt.global_store %1, %out[%row, %row] : !topk.matrix<f32>
}

// -----

// Without the first, the assembler's code lets lanes run ahead after the branch,
// and they overwrite registers that the warp shares.
// CHECK-LABEL: llvm.func @lanes_rejoin_between_a_step_and_a_branch
// CHECK: llvm.atomicrmw
// CHECK: nvvm.bar.warp.sync
// CHECK-NEXT: llvm.cond_br
// CHECK: nvvm.barrier0
// CHECK-NOT: nvvm.bar.warp.sync
topk.kernel @lanes_rejoin_between_a_step_and_a_branch(%n: i32)
    schedule<threads = 64, capacity = 0> target<sm = 90, shared_bytes = 1024> {
  %row = topk.row
  %test = arith.cmpi ult, %row, %n : i32
  %array = simt.alloc at 0 : !simt.array<64 x i32>
  simt.step (%thread: i32) {
    %0 = simt.atomic_add %n, %array[%thread] : !simt.array<64 x i32>
    simt.yield
  }
  scf.if %test {
    simt.barrier block
    scf.if %test {
      simt.step (%thread: i32) {
        simt.store %n, %array[%thread] : !simt.array<64 x i32>
        simt.yield
      }
    }
  }
}

// -----

// CHECK-LABEL: llvm.func @a_block_knows_its_place_in_the_cluster
// CHECK-DAG: %[[BLOCK:.*]] = nvvm.read.ptx.sreg.cluster.ctarank
// CHECK-DAG: %[[BLOCKS:.*]] = nvvm.read.ptx.sreg.cluster.nctarank
// CHECK: llvm.sub %[[BLOCKS]], %[[BLOCK]]
topk.kernel @a_block_knows_its_place_in_the_cluster(%out: !topk.matrix<i32>)
    schedule<threads = 32, capacity = 0, cluster = true> target<sm = 90, shared_bytes = 0> {
  %block = simt.block
  %blocks = simt.blocks
  %rest = arith.subi %blocks, %block : i32
  simt.global_store %rest, %out[%rest, %rest] : !topk.matrix<i32>
}

// -----

// CHECK-LABEL: llvm.func @rows_and_addresses_come_from_the_descriptor
// CHECK: llvm.extractvalue %arg0[3]
// CHECK: %[[ROW:.*]] = llvm.getelementptr
// CHECK: %[[ELEMENT:.*]] = llvm.getelementptr %[[ROW]]
// CHECK: llvm.ptrtoint %[[ELEMENT]] : !llvm.ptr<1> to
topk.kernel @rows_and_addresses_come_from_the_descriptor(%out: !topk.matrix<i64>)
    schedule<threads = 32, capacity = 0> target<sm = 80, shared_bytes = 0> {
  %rows = topk.rows %out : !topk.matrix<i64>
  %address = simt.address %out[%rows, %rows] : !topk.matrix<i64>
  simt.global_store %address, %out[%rows, %rows] : !topk.matrix<i64>
}

// -----

// Only a clamp whose NaN is computed with, and never seen, may lose its payload.
// CHECK-LABEL: llvm.func @a_symmetric_clamp_and_a_reciprocal
// CHECK: %[[CLAMPED:.*]] = llvm.call_intrinsic "llvm.nvvm.fmin.nan.xorsign.abs.f"
// CHECK-NOT: xorsign
// CHECK: %[[SUM:.*]] = llvm.intr.fma(%[[CLAMPED]],
// CHECK: nvvm.rcp.approx.ftz.f %[[SUM]]
// CHECK-COUNT-2: llvm.intr.fma
topk.kernel @a_symmetric_clamp_and_a_reciprocal(%out: !topk.matrix<f32>, %x: f32, %n: i32)
    schedule<threads = 32, capacity = 0> target<sm = 90, shared_bytes = 0> {
  %low = arith.constant -2.0 : f32
  %high = arith.constant 2.0 : f32
  %below = arith.cmpf olt, %x, %low : f32
  %raised = arith.select %below, %low, %x : f32
  %above = arith.cmpf ogt, %raised, %high : f32
  %clamped = arith.select %above, %high, %raised : f32
  %stored = arith.select %above, %high, %raised : f32
  simt.global_store %stored, %out[%n, %n] : !topk.matrix<f32>
  %sum = math.fma %clamped, %x, %x : f32
  %inverse = topk.reciprocal %sum
}

// CHECK-LABEL: llvm.func @a_floor_leaves_the_loop_and_an_estimate_is_one_instruction
// CHECK: %[[FLOOR:.*]] = llvm.intr.maxnum(%arg{{[0-9]+}},
// CHECK: %[[RAISED:.*]] = llvm.intr.maxnum(%{{.*}}, %[[FLOOR]])
// CHECK: llvm.call_intrinsic "llvm.nvvm.ex2.approx.ftz"(%[[RAISED]])
topk.kernel @a_floor_leaves_the_loop_and_an_estimate_is_one_instruction(%out: !topk.matrix<f32>, %floor: f32, %n: i32)
    schedule<threads = 32, capacity = 0> target<sm = 90, shared_bytes = 0> {
  %lowest = arith.constant 0xFF800000 : f32
  scf.for %i = %n to %n step %n : i32 {
    %x = arith.sitofp %i : i32 to f32
    %number = arith.maxnumf %x, %lowest : f32
    %raised = arith.maxnumf %number, %floor : f32
    %power = topk.estimate_exp2 %raised
    simt.global_store %power, %out[%n, %i] : !topk.matrix<f32>
  }
}
