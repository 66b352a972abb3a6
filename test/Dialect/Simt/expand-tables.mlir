// RUN: topk-opt %s --topk-set-schedule --simt-expand-tables | FileCheck %s

// CHECK-LABEL: @a_read_stays_inside_its_array
// CHECK-NOT: simt.table
// CHECK: %[[LAST:.*]] = arith.constant 5 : i32
// CHECK: %[[INDEX:.*]] = arith.minui %arg0, %[[LAST]]
// CHECK: simt.load %{{.*}}[%[[INDEX]]] : !simt.array<8 x i32>
// CHECK: arith.select %{{.*}}, %{{.*}}, %arg1 : f32
topk.kernel @a_read_stays_inside_its_array(%i: i32, %otherwise: f32) {
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<6 x f32>
  %0 = topk.element %table[%i] else %otherwise : !topk.table<6 x f32>
}
