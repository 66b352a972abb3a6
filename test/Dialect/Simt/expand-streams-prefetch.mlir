// RUN: topk-opt %s --topk-set-schedule="resident-blocks=2" --simt-expand-streams | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="sm=80" --simt-expand-streams | FileCheck %s --check-prefix=NONE
// RUN: topk-opt %s --topk-set-schedule="new-ptx=false" --simt-expand-streams | FileCheck %s --check-prefix=NONE
// RUN: topk-opt %s --topk-set-schedule="cluster" --simt-expand-streams | FileCheck %s --check-prefix=NONE

// NONE: simt.vector_load
// NONE-NOT: simt.prefetch

// 132 multiprocessors hold two rows each.
// CHECK-LABEL: @only_the_first_stream_prefetches
// CHECK: scf.while
// CHECK: %[[WAVE:.*]] = arith.constant 264
// CHECK-NEXT: %[[LATER:.*]] = arith.addi %{{.*}}, %[[WAVE]]
// CHECK: %[[ROWS:.*]] = topk.rows %arg0
// CHECK: arith.cmpi ult, %[[LATER]], %[[ROWS]]
// CHECK: simt.prefetch %arg0[%[[LATER]],
// CHECK: scf.while
// CHECK-NOT: simt.prefetch
topk.kernel @only_the_first_stream_prefetches(%in: !topk.matrix<f32>, %n: i32, %end: i32) {
  %keeps = arith.constant true
  %row = topk.row
  simt.stream %in[%row][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %keeps : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
  simt.stream %in[%row][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %keeps : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @each_of_two_likely_arms_has_a_first_stream
// CHECK: simt.prefetch %arg0
// CHECK: simt.prefetch %arg1
topk.kernel @each_of_two_likely_arms_has_a_first_stream(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32) {
  %keeps = arith.constant true
  %row = topk.row
  %odd = arith.trunci %n : i32 to i1
  scf.if %odd {
    simt.stream %in[%row][%n to %end] : !topk.matrix<f32>
    where (%x: f32, %i: i32) {
      simt.yield %keeps : i1
    } do (%x: f32, %i: i32) {
      simt.yield
    }
  } else {
    simt.stream %other[%row][%n to %end] : !topk.matrix<f32>
    where (%x: f32, %i: i32) {
      simt.yield %keeps : i1
    } do (%x: f32, %i: i32) {
      simt.yield
    }
  } {topk.likely = "both"}
}

// CHECK-LABEL: @a_long_action_prefetches_and_has_code_for_whole_batches
// CHECK: scf.while
// CHECK: simt.prefetch %arg0[%arg1,
// CHECK: scf.if
// CHECK-COUNT-16: simt.set
// CHECK-NOT: simt.set
// The last batch takes a vector at a time.
// CHECK: scf.while
// CHECK-COUNT-4: simt.set
// CHECK-NOT: simt.set
// CHECK: } {topk.likely = "then"}
topk.kernel @a_long_action_prefetches_and_has_code_for_whole_batches(%in: !topk.matrix<f32>, %n: i32, %end: i32, %first: f32) {
  %keeps = arith.constant true
  %product = simt.variable %first : !simt.variable<f32>
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %keeps : i1
  } do (%x: f32, %i: i32) {
    %0 = simt.get %product : !simt.variable<f32>
    %1 = arith.mulf %0, %x : f32
    %2 = arith.mulf %1, %x : f32
    %3 = arith.mulf %2, %x : f32
    %4 = arith.mulf %3, %x : f32
    %5 = arith.mulf %4, %x : f32
    %6 = arith.mulf %5, %x : f32
    %7 = arith.mulf %6, %x : f32
    %8 = arith.mulf %7, %x : f32
    %9 = arith.mulf %8, %x : f32
    %10 = arith.mulf %9, %x : f32
    %11 = arith.mulf %10, %x : f32
    %12 = arith.mulf %11, %x : f32
    %13 = arith.mulf %12, %x : f32
    %14 = arith.mulf %13, %x : f32
    %15 = arith.mulf %14, %x : f32
    %16 = arith.mulf %15, %x : f32
    %17 = arith.mulf %16, %x : f32
    %18 = arith.mulf %17, %x : f32
    %19 = arith.mulf %18, %x : f32
    %20 = arith.mulf %19, %x : f32
    %21 = arith.mulf %20, %x : f32
    %22 = arith.mulf %21, %x : f32
    simt.set %product = %22 : !simt.variable<f32>
    simt.yield
  }
}
