// RUN: topk-opt %s --topk-set-schedule="threads=64 capacity=16" --topk-fuse-consumers --convert-topk-to-simt | FileCheck %s

// CHECK-LABEL: @a_sparse_member_is_in_an_unlikely_branch
// CHECK: simt.sweep
// CHECK: scf.if
// CHECK: simt.append
// CHECK: } {topk.likely = "else"}
topk.kernel @a_sparse_member_is_in_an_unlikely_branch(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %high = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %total = topk.reduce add %set : !topk.set<i32>
  %kept = topk.compact %high {topk.sparse} : !topk.set<i32>
}

// CHECK-LABEL: @a_thread_makes_the_key_of_only_its_best_float
// CHECK: simt.sweep
// CHECK: arith.maximumf
// CHECK: simt.step
// CHECK: topk.key
// CHECK: simt.reduce umax
topk.kernel @a_thread_makes_the_key_of_only_its_best_float(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %keys = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%x: f32, %i: i32) {
    %0 = topk.key %x nan high : f32
    topk.yield %0 : i32
  }
  %highest = topk.reduce umax %keys : !topk.set<i32>
  %kept = topk.compact %set : !topk.set<f32>
}

// The maximum of floats would let a NaN win.
// CHECK-LABEL: @keys_are_compared_where_nan_loses
// CHECK-NOT: arith.maximumf
// CHECK: arith.maxui
topk.kernel @keys_are_compared_where_nan_loses(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %keys = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%x: f32, %i: i32) {
    %0 = topk.key %x nan low : f32
    topk.yield %0 : i32
  }
  %highest = topk.reduce umax %keys : !topk.set<i32>
  %kept = topk.compact %set : !topk.set<f32>
}
