// RUN: topk-opt %s --topk-split-on-chip | FileCheck %s

// CHECK-LABEL: @splits_after_the_last_sweep_of_the_window
// CHECK: %[[KEPT:.*]] = topk.compact
// CHECK: topk.store %result
// CHECK-NEXT: topk.if_fits %[[KEPT]] : !topk.set<i32> (%[[FITS:.*]]: !topk.set<i32>) {
// CHECK-NEXT:   %[[VIEW:.*]] = topk.slice %[[FITS]]
// CHECK-NEXT:   topk.store %[[VIEW]]
// CHECK-NEXT: } else (%[[OVERFLOWED:.*]]: !topk.set<i32>) {
// CHECK-NEXT:   %[[VIEW:.*]] = topk.slice %[[OVERFLOWED]]
// CHECK-NEXT:   topk.store %[[VIEW]]
topk.kernel @splits_after_the_last_sweep_of_the_window(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %view = topk.slice %kept[%n to %end] : !topk.set<i32>
  topk.store %set to %out : !topk.matrix<i32>
  topk.store %view to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @splits_only_the_branch_that_leaves_the_window
// CHECK: scf.if
// CHECK-NEXT: topk.if_fits
// CHECK: } else {
// CHECK-NOT: topk.if_fits
topk.kernel @splits_only_the_branch_that_leaves_the_window(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %test = arith.cmpi slt, %n, %end : i32
  scf.if %test {
    topk.store %kept to %out : !topk.matrix<i32>
  } else {
    topk.store %set to %out : !topk.matrix<i32>
  }
}

// CHECK-LABEL: @a_range_does_not_keep_the_other_blocks
// CHECK: topk.if_fits
// CHECK-NEXT: topk.range
topk.kernel @a_range_does_not_keep_the_other_blocks(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %range = topk.range %n
  topk.store %kept to %out : !topk.matrix<i32>
  topk.store %range to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_sink_is_closed_before_the_split
// CHECK: topk.fence closing
// CHECK-NEXT: topk.if_fits
// CHECK-NOT: topk.fence
topk.kernel @a_sink_is_closed_before_the_split(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %list: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %list : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  topk.append %kept to %sink : !topk.set<i32>
  topk.fence closing %sink : !topk.sink<i32>
  topk.store %kept to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_cluster_that_mirrors_a_set_needs_no_leader
// CHECK-NOT: topk.if_fits
topk.kernel @a_cluster_that_mirrors_a_set_needs_no_leader(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64)
    schedule<threads = 64, capacity = 64, cluster = true> {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %highest = topk.reduce umax %kept : !topk.set<i32>
  topk.store %set to %out : !topk.matrix<i32>
  topk.store %kept to %out : !topk.matrix<i32>
}
