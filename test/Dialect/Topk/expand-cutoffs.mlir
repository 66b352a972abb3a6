// RUN: topk-opt %s --topk-expand-cutoffs | FileCheck %s

// CHECK-LABEL: @first_is_a_slice_whose_count_is_known
// CHECK: %[[BEGIN:.*]], %[[END:.*]], %[[COUNT:.*]] = topk.locate %arg2 of %[[SET:.*]] from high
// CHECK: %[[SLICE:.*]] = topk.slice %[[SET]][%[[BEGIN]] to %[[END]]]
// CHECK-NEXT: topk.store %[[SLICE]]
// CHECK-NEXT: topk.write %[[COUNT]]
topk.kernel @first_is_a_slice_whose_count_is_known(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %0 = topk.first %n of %set from high : !topk.set<i32>
  topk.store %0 to %out : !topk.matrix<i32>
  %1 = topk.count %0 : !topk.set<i32>
  topk.write %1 to %out[%n] : !topk.matrix<i32>
}

// CHECK-LABEL: @best_ranks_a_few_directly_and_more_by_radix
// CHECK: %[[SET:.*]] = topk.compact %{{.*}} expect 128
// CHECK: topk.resident %[[SET]]
// CHECK: %[[BOUND:.*]] = scf.if
// CHECK:   topk.nth %{{.*}} of %[[SET]]
// CHECK: } else {
// CHECK:   scf.while
// CHECK:     topk.histogram
// CHECK:     topk.scan
// CHECK:     topk.search
// CHECK: %[[BEST:.*]] = topk.filter %[[SET]]
// CHECK:   %[[RANK:.*]] = topk.rank %{{.*}} ties high
// CHECK:   arith.cmpi ult, %[[RANK]], %[[BOUND]]
// CHECK: topk.store %[[BEST]]
topk.kernel @best_ranks_a_few_directly_and_more_by_radix(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %0 = topk.best %n of %set ties high : !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  topk.store %0 to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_few_best_are_appended_without_a_bound
// CHECK: scf.if
// CHECK-NEXT: topk.append_lowest
// CHECK: } else {
// CHECK: topk.histogram
// CHECK: topk.append %
topk.kernel @a_few_best_are_appended_without_a_bound(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %0 = topk.best %n of %set ties high : !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  topk.append %0 to %sink : !topk.set<i32>
}

// CHECK-LABEL: @a_ranking_arranges_what_lies_below_a_bound
// CHECK: %[[KEPT:.*]] = topk.compact %{{.*}} expect 128
// CHECK: %[[FEW:.*]] = topk.resident %[[KEPT]]
// CHECK: scf.if %[[FEW]]
// CHECK: } else {
// CHECK:   topk.histogram
// CHECK: topk.arrange %{{.*}} direct %[[FEW]] : !topk.table<8 x i32>
topk.kernel @a_ranking_arranges_what_lies_below_a_bound(%n: i32) {
  %set = topk.range %n
  %0:3 = topk.ranking %n of %set ties low : !topk.table<8 x i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
}
