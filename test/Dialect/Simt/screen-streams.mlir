// RUN: topk-opt %s --topk-set-schedule="threads=64" --simt-screen-streams | FileCheck %s

// CHECK-LABEL: @a_predicate_tests_the_ceiling
// CHECK: %[[QUEUE:.*]] = simt.alloc : !simt.array<256 x i32>
// CHECK: where (%[[X:.*]]: f32, %{{.*}}: i32) {
// CHECK-NEXT: %[[MAY:.*]] = arith.cmpf ugt, %[[X]], %arg4
// CHECK-NEXT: simt.yield %[[MAY]]
// CHECK: simt.atomic_add
// CHECK: simt.store exclusive %{{.*}}, %[[QUEUE]]
// CHECK-NEXT: } else {
// CHECK: topk.gather
// CHECK: arith.cmpf ogt, %{{.*}}, %arg4
// CHECK: simt.append
// CHECK: simt.step
// CHECK: %[[COLUMN:.*]] = simt.load %[[QUEUE]]
// CHECK: simt.global_load %arg0[%arg2, %[[COLUMN]]]
// CHECK: topk.gather
// CHECK: arith.cmpf ogt, %{{.*}}, %arg4
// CHECK: simt.append
topk.kernel @a_predicate_tests_the_ceiling(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32) {
  %counter = simt.alloc : !simt.array<1 x i32>
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    %costly = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
    %is_above = arith.cmpf ogt, %costly, %x : f32
    %capped = arith.select %is_above, %x, %costly : f32
    %beats = arith.cmpf ogt, %capped, %threshold : f32
    simt.yield %beats : i1
  } do (%x: f32, %i: i32) {
    simt.append to %counter (%slot: i32) {
      simt.yield
    }
    simt.yield
  }
}

// CHECK-LABEL: @an_unlikely_branch_tests_a_search_loosely
// CHECK: } do (%[[X:.*]]: f32, %[[I:.*]]: i32) {
// CHECK-NEXT: simt.set
// CHECK-NEXT: %[[MAY:.*]] = simt.may_find %[[I]]
// CHECK-NEXT: %[[CEILING:.*]] = arith.select %[[MAY]], %{{.*}}, %[[X]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %arg4, %[[CEILING]]
// CHECK-NEXT: %[[PASSES:.*]] = arith.cmpf ugt, %[[SUM]], %arg4
// CHECK-NEXT: scf.if %[[PASSES]]
// CHECK-NOT: simt.set
// CHECK-COUNT-2: topk.find
// CHECK-NOT: simt.set
topk.kernel @an_unlikely_branch_tests_a_search_loosely(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32) {
  %true = arith.constant true
  %zero = arith.constant 0 : i32
  %infinity = arith.constant 0x7F800000 : f32
  %counter = simt.alloc : !simt.array<1 x i32>
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<8 x i32>
  %last = simt.variable %n : !simt.variable<i32>
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    simt.set %last = %i : !simt.variable<i32>
    %place = topk.find %i in %table : !topk.table<8 x i32>
    %is_listed = arith.cmpi sge, %place, %zero : i32
    %ceiling = arith.select %is_listed, %infinity, %x : f32
    %costly = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
    %is_above = arith.cmpf ogt, %costly, %ceiling : f32
    %capped = arith.select %is_above, %ceiling, %costly : f32
    %sum = arith.addf %threshold, %capped : f32
    %beats = arith.cmpf ogt, %sum, %threshold : f32
    scf.if %beats {
      simt.append to %counter (%slot: i32) {
        simt.yield
      }
    } {topk.likely = "else"}
    simt.yield
  }
}

// CHECK-LABEL: @a_ceiling_tells_nothing_of_low_scores
// CHECK-NOT: simt.alloc
topk.kernel @a_ceiling_tells_nothing_of_low_scores(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32) {
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    %costly = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
    %is_above = arith.cmpf ogt, %costly, %x : f32
    %capped = arith.select %is_above, %x, %costly : f32
    %is_low = arith.cmpf ogt, %threshold, %capped : f32
    simt.yield %is_low : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// A queued entry would be read again after the store.
// CHECK-LABEL: @a_stream_that_updates_its_row_stays
// CHECK-NOT: simt.alloc
topk.kernel @a_stream_that_updates_its_row_stays(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32) {
  %true = arith.constant true
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    %costly = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
    %is_above = arith.cmpf ogt, %costly, %x : f32
    %capped = arith.select %is_above, %x, %costly : f32
    %beats = arith.cmpf ogt, %capped, %threshold : f32
    scf.if %beats {
      simt.global_store %capped, %other[%end, %i] : !topk.matrix<f32>
    } {topk.likely = "else"}
    simt.global_store %threshold, %in[%n, %i] : !topk.matrix<f32>
    simt.yield
  }
}

// The inner cap is NaN where its value is, but its ceiling is not.
// CHECK-LABEL: @a_ceiling_that_is_capped_is_tested_whole
// CHECK: %[[CEILING:.*]] = arith.select
// CHECK-NEXT: arith.cmpf ugt, %[[CEILING]]
topk.kernel @a_ceiling_that_is_capped_is_tested_whole(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32) {
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    %given = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
    %is_high = arith.cmpf ogt, %given, %x : f32
    %ceiling = arith.select %is_high, %x, %given : f32
    %square = arith.mulf %x, %x : f32
    %is_above = arith.cmpf ogt, %square, %ceiling : f32
    %capped = arith.select %is_above, %ceiling, %square : f32
    %beats = arith.cmpf ogt, %capped, %threshold : f32
    simt.yield %beats : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_constant_ceiling_is_no_screen
// CHECK-NOT: simt.alloc
topk.kernel @a_constant_ceiling_is_no_screen(%in: !topk.matrix<f32>, %other: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32, %most: f32) {
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    %costly = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
    %is_above = arith.cmpf ogt, %costly, %most : f32
    %capped = arith.select %is_above, %most, %costly : f32
    %beats = arith.cmpf ogt, %capped, %threshold : f32
    simt.yield %beats : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}
