// RUN: topk-opt %s --topk-simplify-scalars | FileCheck %s

// Scalars are folded or removed, but a branch on a constant is left alone.
// CHECK-LABEL: @scalars_only
// CHECK:       scf.if
// CHECK-NOT:     arith.muli
// CHECK:         %[[SUM:.*]] = arith.addi %{{.*}}, %c3_i32
// CHECK-NEXT:    topk.write %[[SUM]]
topk.kernel @scalars_only(%out: !topk.matrix<i32>, %n: i32) {
  %true = arith.constant true
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  scf.if %true {
    %unused = arith.muli %n, %n : i32
    %first = arith.addi %n, %one : i32
    %second = arith.addi %first, %two : i32
    topk.write %second to %out[%n] : !topk.matrix<i32>
  }
}
