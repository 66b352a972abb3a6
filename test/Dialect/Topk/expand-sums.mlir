// RUN: topk-opt %s --topk-expand-sums --split-input-file | FileCheck %s

// A filter becomes a term of 0, and the exact digits are the unlikely arm.
// CHECK-LABEL: @few_bits
// CHECK: %[[ROW:[^,]*]], %{{.*}} = topk.load
// CHECK: %[[TERMS:.*]] = topk.map %[[ROW]]
// CHECK: arith.select
// CHECK: topk.estimate_sum %[[TERMS]]
// CHECK: scf.if
// CHECK-NEXT: scf.yield
// CHECK-NEXT: else
// CHECK: topk.reduce umin
// CHECK: topk.reduce umax
// CHECK-COUNT-3: topk.reduce add
// CHECK-NOT: topk.sum
topk.kernel @few_bits(%in: !topk.matrix<f64>, %out: !topk.matrix<f64>, %n: i32, %to: i64, %bar: f64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f64>
  %high = topk.filter %row : !topk.set<f64> (%score: f64, %index: i32) {
    %keep = arith.cmpf ogt, %score, %bar : f64
    topk.yield %keep : i1
  }
  %mean = topk.sum %high over %n bits 24
  topk.write %mean to %out[%n] : !topk.matrix<f64>
}

// -----

// CHECK-LABEL: @all_bits
// CHECK-NOT: topk.estimate_sum
// CHECK-NOT: scf.if
// CHECK-COUNT-3: topk.reduce add
// CHECK-NOT: topk.sum
topk.kernel @all_bits(%in: !topk.matrix<f64>, %out: !topk.matrix<f64>, %n: i32, %to: i64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f64>
  %mean = topk.sum %row over %n bits 53
  topk.write %mean to %out[%n] : !topk.matrix<f64>
}
