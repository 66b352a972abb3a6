// RUN: topk-opt %s --topk-set-schedule=threads=32 --simt-expand-runs --split-input-file | FileCheck %s

// Two steps share one load, though each has its own `topk.row`.
// CHECK-LABEL: @a_run_is_loaded_once
// CHECK: %[[HELD:.*]]:4 = simt.step
// CHECK: scf.if
// CHECK: simt.vector_load
// CHECK: else
// CHECK-COUNT-4: topk.gather
// CHECK-NOT: topk.gather
// CHECK: simt.set %{{.*}} = %[[HELD]]#1
// CHECK-NOT: topk.gather
// CHECK: simt.set %{{.*}} = %[[HELD]]#3
topk.kernel @a_run_is_loaded_once(%scores: !topk.matrix<f32>, %zero: f32) {
  %last = simt.variable %zero : !simt.variable<f32>
  simt.step (%thread: i32) {
    %row = topk.row
    %column = simt.in_run %thread place 1 of 4
    %x = topk.gather %scores[%row, %column] else %zero : !topk.matrix<f32>
    simt.set %last = %x : !simt.variable<f32>
    simt.yield
  }
  simt.step (%thread: i32) {
    %row = topk.row
    %column = simt.in_run %thread place 3 of 4
    %x = topk.gather %scores[%row, %column] else %zero : !topk.matrix<f32>
    simt.set %last = %x : !simt.variable<f32>
    simt.yield
  }
}

// -----

// CHECK-LABEL: @a_run_that_fills_no_vector
// CHECK: simt.step -> (f32, f32, f32)
// CHECK-NOT: simt.vector_load
// CHECK-COUNT-3: topk.gather
topk.kernel @a_run_that_fills_no_vector(%scores: !topk.matrix<f32>, %row: i32, %zero: f32) {
  simt.step (%thread: i32) {
    %column = simt.in_run %thread place 0 of 3
    %x = topk.gather %scores[%row, %column] else %zero : !topk.matrix<f32>
    simt.yield
  }
}

// -----

// CHECK-LABEL: @a_row_that_the_step_computes_stays
// CHECK: simt.step (%[[THREAD:.*]]: i32)
// CHECK: %[[FIRST:.*]] = arith.muli %[[THREAD]]
// CHECK: %[[COLUMN:.*]] = arith.addi %[[FIRST]]
// CHECK: topk.gather %{{.*}}[%[[THREAD]], %[[COLUMN]]]
topk.kernel @a_row_that_the_step_computes_stays(%scores: !topk.matrix<f32>, %zero: f32) {
  simt.step (%thread: i32) {
    %column = simt.in_run %thread place 1 of 4
    %x = topk.gather %scores[%thread, %column] else %zero : !topk.matrix<f32>
    simt.yield
  }
}
