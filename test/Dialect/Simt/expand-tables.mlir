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

// The index counts each bucket, gives it room, and fills it.
// CHECK-LABEL: @searches_share_one_index
// CHECK: %[[WORDS:.*]] = simt.alloc : !simt.array<8 x i32>
// CHECK: %[[BUCKETS:.*]] = simt.alloc : !simt.array<128 x i32>
// CHECK: %[[INDICES:.*]] = simt.alloc : !simt.array<6 x i32>
// CHECK: simt.atomic_add %{{.*}}, %[[BUCKETS]][
// CHECK: simt.store {{.*}}, %[[BUCKETS]][
// CHECK: simt.store {{.*}}, %[[INDICES]][
// CHECK-NOT: {{simt.table|simt.alloc}}
// CHECK: arith.muli %arg0
// CHECK: simt.load %[[BUCKETS]][
// CHECK: scf.while
// CHECK: %[[INDEX:.*]] = simt.load %[[INDICES]][
// CHECK: %[[ELEMENT:.*]] = simt.load %[[WORDS]][%[[INDEX]]]
// CHECK: arith.cmpi eq, %[[ELEMENT]], %arg0
// CHECK-NOT: simt.alloc
// CHECK: arith.muli %arg1
// CHECK: simt.load %[[BUCKETS]][
// CHECK-NOT: topk.find
topk.kernel @searches_share_one_index(%a: i32, %b: i32) {
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<6 x i32>
  %0 = topk.find %a in %table : !topk.table<6 x i32>
  %1 = topk.find %b in %table : !topk.table<6 x i32>
}

// CHECK-LABEL: @a_loose_search_has_no_branch
// CHECK: arith.muli %arg0
// CHECK-NOT: scf.if
// CHECK: %[[BUCKET:.*]] = simt.load
// CHECK: arith.cmpi ne, %[[BUCKET]]
// CHECK-NOT: scf.if
topk.kernel @a_loose_search_has_no_branch(%a: i32) {
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<6 x i32>
  %may = simt.may_find %a in %table : !topk.table<6 x i32>
}

// CHECK-LABEL: @a_gather_starts_before_a_search_that_it_does_not_need
// CHECK: %[[COLUMN:.*]] = arith.addi %arg2, %arg2
// CHECK-NEXT: topk.gather %arg1[%arg2, %[[COLUMN]]]
// CHECK: scf.while
// CHECK: topk.gather %arg0
topk.kernel @a_gather_starts_before_a_search_that_it_does_not_need(%listed: !topk.matrix<i32>, %dense: !topk.matrix<i32>, %n: i32) {
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<6 x i32>
  %place = topk.find %n in %table : !topk.table<6 x i32>
  %0 = topk.gather %listed[%n, %place] else %n : !topk.matrix<i32>
  %column = arith.addi %n, %n : i32
  %1 = topk.gather %dense[%n, %column] else %n : !topk.matrix<i32>
}
