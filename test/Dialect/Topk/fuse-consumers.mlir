// RUN: topk-opt %s --topk-fuse-consumers | FileCheck %s
// RUN: topk-opt %s --topk-fuse-consumers | topk-opt --topk-fuse-consumers | FileCheck %s

// CHECK-LABEL: @consumers_of_one_base_share_a_sweep
// CHECK: %[[SET:.*]], %{{.*}}, %{{.*}} = topk.load
// CHECK: %[[HIGH:.*]] = topk.filter
// CHECK: %[[R:.*]]:2 = topk.fused %[[SET]] : !topk.set<i32> -> (i32, i32) {
// CHECK-NEXT: %[[MAX:.*]] = topk.reduce smax %[[SET]]
// CHECK-NEXT: %[[COUNT:.*]] = topk.count %[[HIGH]]
// CHECK-NEXT: topk.yield %[[MAX]], %[[COUNT]]
// CHECK: topk.write %[[R]]#0 to %arg1[%[[R]]#1]
topk.kernel @consumers_of_one_base_share_a_sweep(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
  %high = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %count = topk.count %high : !topk.set<i32>
  topk.write %highest to %out[%count] : !topk.matrix<i32>
}

// CHECK-LABEL: @the_sweep_is_of_the_narrowest_common_set
// CHECK: %[[HIGH:.*]] = topk.filter
// CHECK: topk.fused %[[HIGH]]
// CHECK-NOT: topk.fused
topk.kernel @the_sweep_is_of_the_narrowest_common_set(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %high = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %part = topk.slice %high[%n to %end] : !topk.set<i32>
  %a = topk.count %high : !topk.set<i32>
  %b = topk.count %part : !topk.set<i32>
}

// CHECK-LABEL: @a_consumer_that_needs_a_result_starts_a_sweep
// CHECK: %[[MAX:.*]] = topk.fused
// CHECK: topk.slice %{{.*}}[%[[MAX]] to
// CHECK: topk.fused
topk.kernel @a_consumer_that_needs_a_result_starts_a_sweep(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
  %part = topk.slice %set[%highest to %end] : !topk.set<i32>
  %count = topk.count %part : !topk.set<i32>
}

// CHECK-LABEL: @a_reduction_passes_the_uses_of_an_earlier_one
// CHECK: %[[R:.*]]:2 = topk.fused
// CHECK: }
// CHECK-NEXT: %[[TWICE:.*]] = arith.addi %[[R]]#0, %[[R]]#0
// CHECK-NEXT: arith.subi %[[TWICE]], %[[R]]#1
topk.kernel @a_reduction_passes_the_uses_of_an_earlier_one(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
  %twice = arith.addi %highest, %highest : i32
  %lowest = topk.reduce smin %set : !topk.set<i32>
  %0 = arith.subi %twice, %lowest : i32
}

// CHECK-LABEL: @a_buffer_does_not_pass_them
// CHECK: topk.fused
// CHECK: arith.addi
// CHECK: topk.fused
topk.kernel @a_buffer_does_not_pass_them(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
  %twice = arith.addi %highest, %highest : i32
  %kept = topk.compact %set : !topk.set<i32>
}

// CHECK-LABEL: @a_reduction_of_other_columns_passes_them_in_a_sweep_of_its_own
// CHECK: topk.fused %result
// CHECK: topk.fused %{{[0-9]+}}
// CHECK: arith.addi
topk.kernel @a_reduction_of_other_columns_passes_them_in_a_sweep_of_its_own(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
  %twice = arith.addi %highest, %highest : i32
  %part = topk.slice %set[%n to %end] : !topk.set<i32>
  %lowest = topk.reduce smin %part : !topk.set<i32>
}

// CHECK-LABEL: @an_effect_ends_a_sweep
// CHECK: topk.fused
// CHECK: topk.write
// CHECK: topk.fused
topk.kernel @an_effect_ends_a_sweep(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %a = topk.reduce smax %set : !topk.set<i32>
  topk.write %n to %out[%n] : !topk.matrix<i32>
  %b = topk.reduce smin %set : !topk.set<i32>
}

// CHECK-LABEL: @two_writers_of_one_output_keep_their_order
// CHECK-COUNT-2: topk.fused
topk.kernel @two_writers_of_one_output_keep_their_order(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  topk.store %set to %out : !topk.matrix<i32>
  topk.store %set to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_buffer_is_another_base_and_its_count_is_free
// CHECK: %[[KEPT:.*]] = topk.fused
// CHECK: }
// CHECK-NEXT: topk.count %[[KEPT]]
// CHECK-NEXT: topk.fused %[[KEPT]]
// CHECK: topk.fused %result
topk.kernel @a_buffer_is_another_base_and_its_count_is_free(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %count = topk.count %kept : !topk.set<i32>
  %a = topk.reduce smax %kept : !topk.set<i32>
  %b = topk.reduce smin %set : !topk.set<i32>
}

// CHECK-LABEL: @each_arm_has_its_own_sweeps
// CHECK: topk.if_fits
// CHECK-NEXT: topk.fused
// CHECK: } else
// CHECK-NEXT: topk.fused
topk.kernel @each_arm_has_its_own_sweeps(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  topk.if_fits %kept : !topk.set<i32> (%fits: !topk.set<i32>) {
    topk.store %fits to %out : !topk.matrix<i32>
  } else (%overflowed: !topk.set<i32>) {
    topk.store %overflowed to %out : !topk.matrix<i32>
  }
}

// CHECK-LABEL: @a_member_that_an_estimate_cuts_is_sparse
// CHECK: topk.fused
// CHECK-NEXT: topk.count %{{[a-z0-9_]+}} :
// CHECK-NEXT: topk.compact %{{.*}} {topk.sparse}
// Alone, it sees every entry of its sweep.
// CHECK: topk.fused
// CHECK-NEXT: topk.count %{{[a-z0-9_]+}} :
topk.kernel @a_member_that_an_estimate_cuts_is_sparse(%in: !topk.matrix<f32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %threshold, %low, %high = topk.estimate %n of %set : !topk.set<f32>
  %most = topk.filter %set : !topk.set<f32> (%x: f32, %i: i32) {
    %0 = arith.cmpf ogt, %x, %low : f32
    topk.yield %0 : i1
  }
  %few = topk.filter %set : !topk.set<f32> (%x: f32, %i: i32) {
    %0 = arith.cmpf ogt, %x, %threshold : f32
    topk.yield %0 : i1
  }
  %count = topk.count %most : !topk.set<f32>
  %kept = topk.compact %few : !topk.set<f32>
  topk.write %n to %out[%n] : !topk.matrix<i32>
  %again = topk.count %few : !topk.set<f32>
}
