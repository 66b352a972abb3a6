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
