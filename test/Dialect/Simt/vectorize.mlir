// RUN: topk-opt %s --topk-set-schedule="threads=1 cpu" --simt-vectorize | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="threads=1 cpu on-gpu" --simt-vectorize | FileCheck %s --check-prefix=GPU

// GPU-NOT: {{vector<|simt.simd}}

// Whole batches are wide and have no mask. The rest are narrow, and have one.
// CHECK-LABEL: @a_filter_loops_over_its_hits
// CHECK: scf.for {{.*}} step %c64_i32
// CHECK: simt.simd_load %arg0 row %{{.*}} -> vector<64xf32>
// CHECK: %[[HIGH:.*]] = arith.cmpf ogt, {{.*}} : vector<64xf32>
// CHECK-NEXT: vector.bitcast %[[HIGH]] : vector<64xi1> to vector<1xi64>
// CHECK: math.cttz
// CHECK: simt.append
// CHECK: scf.for {{.*}} step %c16_i32
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, {{.*}} : vector<16xi32>
// CHECK: %[[HIGH:.*]] = arith.cmpf ogt, {{.*}} : vector<16xf32>
// CHECK: arith.select %[[INSIDE]], %[[HIGH]]
// CHECK: simt.append
topk.kernel @a_filter_loops_over_its_hits(%in: !topk.matrix<f32>, %end: i32, %threshold: f32) {
  %counter = simt.alloc : !simt.array<1 x i32>
  %list = simt.alloc : !simt.array<64 x i32>
  simt.step (%zero: i32) {
    simt.simd_loop %zero to %end (%column: i32) {
      %score = simt.global_load %in[%zero, %column] : !topk.matrix<f32>
      %high = arith.cmpf ogt, %score, %threshold : f32
      scf.if %high {
        simt.append to %counter (%slot: i32) {
          simt.store exclusive %column, %list[%slot] : !simt.array<64 x i32>
          simt.yield
        }
      }
      simt.yield
    }
    simt.yield
  }
}

// A load that would pass the array's end reads only the lanes of its mask.
// CHECK-LABEL: @each_lane_has_its_own_sum
// CHECK: %[[SUMS:.*]] = simt.variable %{{.*}} : !simt.variable<vector<16xi32>>
// CHECK: %[[FITS:.*]] = arith.cmpi ule, %{{.*}}, %c64_i64
// CHECK-NEXT: scf.if %[[FITS]]
// CHECK-NEXT: %[[BOTH:.*]] = simt.simd_load {{.*}} -> vector<32xi32>
// CHECK-NEXT: vector.shuffle %[[BOTH]], %[[BOTH]] [0, 2, 4,
// CHECK: else
// CHECK: simt.load
// CHECK: simt.set %[[SUMS]]
// CHECK-COUNT-4: arith.addi {{.*}} : vector<{{[8421]}}xi32>
// CHECK: simt.set %{{.*}} : !simt.variable<i32>
topk.kernel @each_lane_has_its_own_sum(%end: i32) {
  %pairs = simt.alloc : !simt.array<64 x i32>
  %two = arith.constant 2 : i32
  %sum = simt.variable %end : !simt.variable<i32>
  simt.step (%zero: i32) {
    simt.simd_loop %zero to %end (%i: i32) {
      %old = simt.get %sum : !simt.variable<i32>
      %first = arith.muli %i, %two : i32
      %term = simt.load %pairs[%first] : !simt.array<64 x i32>
      %new = arith.addi %old, %term : i32
      simt.set %sum = %new : !simt.variable<i32>
      simt.yield
    }
    simt.yield
  }
}

// CHECK-LABEL: @another_use_of_a_variable_stays_scalar
// CHECK-NOT: vector<
// CHECK: arith.muli {{.*}} : i32
// CHECK-NOT: vector<
topk.kernel @another_use_of_a_variable_stays_scalar(%end: i32) {
  %product = simt.variable %end : !simt.variable<i32>
  simt.step (%zero: i32) {
    simt.simd_loop %zero to %end (%i: i32) {
      %old = simt.get %product : !simt.variable<i32>
      %new = arith.muli %old, %i : i32
      simt.set %product = %new : !simt.variable<i32>
      simt.yield
    }
    simt.yield
  }
}

// CHECK-LABEL: @a_lane_outside_the_mask_never_divides
// CHECK-NOT: arith.divui {{.*}} vector<
// CHECK: math.cttz
// CHECK: arith.divui {{.*}} : i32
// CHECK-NOT: arith.divui {{.*}} vector<
// CHECK: simt.simd_store
// CHECK-NOT: arith.divui {{.*}} vector<
topk.kernel @a_lane_outside_the_mask_never_divides(%end: i32) {
  %quotients = simt.alloc : !simt.array<64 x i32>
  %one = arith.constant 1 : i32
  simt.step (%zero: i32) {
    simt.simd_loop %zero to %end (%i: i32) {
      %safe = arith.cmpi ne, %i, %zero : i32
      scf.if %safe {
        %quotient = arith.divui %end, %i : i32
        %next = arith.addi %quotient, %one : i32
        simt.store %next, %quotients[%i] : !simt.array<64 x i32>
      }
      simt.yield
    }
    simt.yield
  }
}
