// RUN: topk-opt %s --topk-set-schedule="grid" --simt-assign-blocks | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="grid" --simt-assign-blocks --simt-assign-blocks | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="cluster" --simt-assign-blocks | FileCheck %s --check-prefix=CLUSTER

// CLUSTER-NOT: {{simt.assign|simt.grid_block}}

// CHECK-LABEL: @rows_that_are_alike_get_equally_many
// CHECK: %[[NUMBER:.*]] = simt.grid_block{{$}}
// CHECK-NEXT: %[[ALL:.*]] = simt.grid_blocks
// CHECK-NEXT: %[[ROWS:.*]] = simt.launch_rows
// CHECK: %[[BLOCKS:.*]] = arith.divui %[[ALL]], %[[ROWS]]
// CHECK-NEXT: %[[ROW:.*]] = arith.divui %[[NUMBER]], %[[BLOCKS]]
// CHECK-NEXT: %[[FIRST:.*]] = arith.muli %[[ROW]], %[[BLOCKS]]
// CHECK-NEXT: %[[BLOCK:.*]] = arith.subi %[[NUMBER]], %[[FIRST]]
// CHECK-NEXT: simt.assign %[[BLOCK]] of %[[BLOCKS]] to %[[ROW]]
// CHECK-NOT: simt.assign
// CHECK: simt.stream
topk.kernel @rows_that_are_alike_get_equally_many(%in: !topk.matrix<f32>) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %row = topk.row
  %end = topk.columns %in : !topk.matrix<f32>
  simt.stream %in[%row][%zero to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// Only a launch that has blocks to spare looks at the lengths. It sums them, and
// then scans each row's share until it comes to its own block.
// CHECK-LABEL: @windows_get_blocks_by_their_lengths
// CHECK: %[[ALL:.*]] = simt.grid_blocks
// CHECK-NEXT: %[[ROWS:.*]] = simt.launch_rows
// CHECK: %[[SPARE:.*]] = arith.cmpi ugt, %[[ALL]], %[[ROWS]]
// CHECK-NEXT: %[[PLACE:.*]]:3 = scf.if %[[SPARE]]
// CHECK: scf.for unsigned %[[OTHER:.*]] = %{{.*}} to %[[ROWS]]
// CHECK: topk.gather %arg1[%[[OTHER]],
// CHECK: simt.warp_reduce add
// CHECK: scf.while
// CHECK: topk.gather %arg1
// CHECK: simt.ballot
// CHECK: } else {
// CHECK-NEXT: arith.divui %[[ALL]], %[[ROWS]]
// CHECK: simt.assign %[[PLACE]]#0 of %[[PLACE]]#1 to %[[PLACE]]#2
// CHECK-NOT: simt.assign
// CHECK: topk.row
topk.kernel @windows_get_blocks_by_their_lengths(%in: !topk.matrix<f32>, %lengths: !topk.matrix<i32>) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %row = topk.row
  %end = topk.gather %lengths[%row, %zero] else %zero : !topk.matrix<i32>
  simt.stream %in[%row][%zero to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_length_that_takes_a_team_to_find_is_not_used
// CHECK-NOT: topk.gather
// CHECK: simt.assign
// CHECK: topk.gather
topk.kernel @a_length_that_takes_a_team_to_find_is_not_used(%in: !topk.matrix<f32>, %lengths: !topk.matrix<i32>) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %row = topk.row
  %length = topk.gather %lengths[%row, %zero] else %zero : !topk.matrix<i32>
  %blocks = simt.blocks
  %end = arith.muli %length, %blocks : i32
  simt.stream %in[%row][%zero to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// Another row's team may already have changed its length.
// CHECK-LABEL: @lengths_that_are_updated_are_not_consulted
// CHECK-NOT: topk.gather
// CHECK: simt.assign
topk.kernel @lengths_that_are_updated_are_not_consulted(%in: !topk.matrix<f32>, %lengths: !topk.matrix<i32>) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %row = topk.row
  %end = topk.gather %lengths[%row, %zero] else %zero : !topk.matrix<i32>
  simt.stream %in[%row][%zero to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
  simt.step (%thread: i32) {
    simt.global_store %zero, %lengths[%row, %zero] : !topk.matrix<i32>
    simt.yield
  }
}
