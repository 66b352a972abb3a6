// RUN: topk-opt %s --topk-set-schedule="cluster capacity=4096" --topk-fuse-consumers --convert-topk-to-simt | FileCheck %s

// CHECK-LABEL: @each_block_fetches_a_small_set_and_sweeps_it_alone
// CHECK: simt.count_cluster
// CHECK: simt.load %{{.*}}] in %
// CHECK: simt.cached %{{.*}} if %[[FITS:[0-9]+]]
// CHECK-NOT: shares
// CHECK: simt.sweep in_each_block
// CHECK: simt.reduce umax %{{.*}} in_each_block if %[[FITS]]
topk.kernel @each_block_fetches_a_small_set_and_sweeps_it_alone(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set expect 1024 : !topk.set<i32>
  %highest = topk.reduce umax %kept : !topk.set<i32>
}

// CHECK-LABEL: @a_large_set_stays_in_shares
// CHECK: simt.count_cluster
// CHECK-NOT: simt.load %{{.*}}] in %
// CHECK: simt.cached {{.*}} shares(
// CHECK-NOT: in_each_block
topk.kernel @a_large_set_stays_in_shares(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set expect 1025 : !topk.set<i32>
  %highest = topk.reduce umax %kept : !topk.set<i32>
}

// CHECK-LABEL: @a_part_of_a_mirrored_set_is_fetched_only_after_an_overflow
// CHECK: simt.cached %{{.*}} if %[[FITS:[0-9]+]]
// CHECK: simt.sweep in_each_block
// CHECK-NOT: simt.count_cluster
// CHECK: scf.if %[[FITS]]
// CHECK: } else {
// CHECK: simt.count_cluster
topk.kernel @a_part_of_a_mirrored_set_is_fetched_only_after_an_overflow(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set expect 64 : !topk.set<i32>
  %high = topk.filter %kept : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %part = topk.compact %high : !topk.set<i32>
}

// CHECK-LABEL: @an_output_is_written_once
// CHECK-NOT: in_each_block
topk.kernel @an_output_is_written_once(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set expect 64 : !topk.set<i32>
  topk.store %kept to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @the_blocks_must_agree_on_a_sum_of_floats
// CHECK-NOT: in_each_block
topk.kernel @the_blocks_must_agree_on_a_sum_of_floats(%in: !topk.matrix<f64>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f64>
  %kept = topk.compact %set expect 64 : !topk.set<f64>
  %sum, %magnitude = topk.estimate_sum %kept
}

// CHECK-LABEL: @each_block_fills_its_own_table_from_a_short_range
// CHECK: simt.sweep in_each_block
// CHECK-NOT: simt.load
// CHECK: simt.table
topk.kernel @each_block_fills_its_own_table_from_a_short_range(%in: !topk.matrix<i32>) {
  %size = arith.constant 64 : i32
  %range = topk.range %size
  %table = topk.tabulate %range : !topk.table<64 x i32>
}
