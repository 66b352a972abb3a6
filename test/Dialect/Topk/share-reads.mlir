// RUN: topk-opt %s --topk-share-reads | FileCheck %s

// CHECK-LABEL: @a_compaction_moves_up_with_what_it_needs
// CHECK: %[[HIGH:.*]] = topk.filter
// CHECK: topk.estimate
// CHECK-NEXT: %[[ABOVE:.*]] = topk.filter
// CHECK: topk.compact %[[HIGH]]
// CHECK-NEXT: topk.compact %[[ABOVE]]
// CHECK-NEXT: topk.first
// CHECK-NEXT: topk.count
topk.kernel @a_compaction_moves_up_with_what_it_needs(%in: !topk.matrix<f32>, %n: i32, %to: i64, %bar: f32) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %high = topk.filter %row : !topk.set<f32> (%x: f32, %i: i32) {
    %0 = arith.cmpf ogt, %x, %bar : f32
    topk.yield %0 : i1
  }
  %first = topk.compact %high : !topk.set<f32>
  %few_of_first = topk.first %n of %first from low : !topk.set<f32>
  %count = topk.count %few_of_first : !topk.set<f32>
  %threshold, %low, %top = topk.estimate %n of %row : !topk.set<f32>
  %above = topk.filter %row : !topk.set<f32> (%x: f32, %i: i32) {
    %0 = arith.cmpf ogt, %x, %threshold : f32
    topk.yield %0 : i1
  }
  %second = topk.compact %above : !topk.set<f32>
}

// CHECK-LABEL: @it_joins_the_first_read_that_it_does_not_need
// CHECK: topk.reduce smax
// CHECK: topk.reduce smin
// CHECK-NEXT: topk.reduce add
// CHECK-NEXT: arith.muli
topk.kernel @it_joins_the_first_read_that_it_does_not_need(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %row : !topk.set<i32>
  %depths = topk.map %row : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.subi %x, %highest : i32
    topk.yield %0 : i32
  }
  %deepest = topk.reduce smin %depths : !topk.set<i32>
  %square = arith.muli %deepest, %deepest : i32
  %total = topk.reduce add %depths : !topk.set<i32>
}

// CHECK-LABEL: @it_passes_a_label_but_no_write
// CHECK: topk.reduce smax
// CHECK-NEXT: topk.reduce smin
// CHECK-NEXT: topk.note
// CHECK: topk.write
// CHECK-NEXT: }
// CHECK-NEXT: topk.reduce add
topk.kernel @it_passes_a_label_but_no_write(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %trace: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %row : !topk.set<i32>
  topk.note 7 to %trace : !topk.matrix<i32>
  %lowest = topk.reduce smin %row : !topk.set<i32>
  %odd = arith.trunci %n : i32 to i1
  scf.if %odd {
    topk.write %n to %out[%n] : !topk.matrix<i32>
  }
  %total = topk.reduce add %row : !topk.set<i32>
}

// CHECK-LABEL: @other_columns_are_another_read
// CHECK: topk.reduce smax
// CHECK-NEXT: arith.muli
// CHECK-NEXT: topk.reduce smin
// CHECK-NEXT: topk.reduce add
topk.kernel @other_columns_are_another_read(%in: !topk.matrix<i32>, %other: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %second:3 = topk.load %other[%n][%to to %to] : !topk.matrix<i32>
  %part = topk.slice %row[%n to %end] : !topk.set<i32>
  %highest = topk.reduce smax %row : !topk.set<i32>
  %square = arith.muli %highest, %highest : i32
  %lowest = topk.reduce smin %part : !topk.set<i32>
  %total = topk.reduce add %second#0 : !topk.set<i32>
}

// CHECK-LABEL: @two_compactions_move_and_share_the_capacity
// CHECK-COUNT-3: topk.compact %{{.*}} expect 8192
// CHECK-NEXT: topk.count
// CHECK-NEXT: topk.compact %{{[a-z0-9_]+}} :
topk.kernel @two_compactions_move_and_share_the_capacity(%in: !topk.matrix<i32>, %n: i32, %to: i64)
    schedule<threads = 512, capacity = 16384, resident_blocks = 2> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %0 = topk.compact %row : !topk.set<i32>
  %count = topk.count %0 : !topk.set<i32>
  %1 = topk.compact %row : !topk.set<i32>
  %2 = topk.compact %row : !topk.set<i32>
  %3 = topk.compact %row : !topk.set<i32>
}
