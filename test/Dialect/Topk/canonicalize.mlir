// RUN: topk-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @chains_fuse
// CHECK: topk.map
// CHECK-NEXT: arith.muli
// CHECK-NEXT: arith.addi
// CHECK-NOT: topk.map
// CHECK: topk.filter
// CHECK: arith.andi
// CHECK-NOT: topk.filter
topk.kernel @chains_fuse(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %0 = topk.map %set : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    %y = arith.muli %x, %n : i32
    topk.yield %y : i32
  }
  %1 = topk.map %0 : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    %y = arith.addi %x, %i : i32
    topk.yield %y : i32
  }
  %2 = topk.filter %1 : !topk.set<i32> (%x: i32, %i: i32) {
    %keep = arith.cmpi slt, %x, %n : i32
    topk.yield %keep : i1
  }
  %3 = topk.filter %2 : !topk.set<i32> (%x: i32, %i: i32) {
    %keep = arith.cmpi sgt, %i, %n : i32
    topk.yield %keep : i1
  }
  topk.store %3 to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_mapped_window_is_counted_without_a_sweep
// CHECK: %[[N:.*]] = arith.subi %end, %begin
// CHECK-NEXT: topk.write %[[N]]
topk.kernel @a_mapped_window_is_counted_without_a_sweep(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %0 = topk.map %set : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %1 = topk.count %0 : !topk.set<i32>
  topk.write %1 to %out[%n] : !topk.matrix<i32>
}
