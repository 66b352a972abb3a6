// RUN: topk-opt %s --topk-defer-updates --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @moves_only_the_writes_to_a_matrix_that_is_read
// CHECK: topk.store %result to %arg1
// CHECK-NEXT: %[[N:.*]] = topk.count
// CHECK-NEXT: topk.write %[[N]] to %arg1
// CHECK-NEXT: topk.store %result to %arg0
// CHECK-NEXT: topk.write %arg2 to %arg0
// CHECK-NEXT: }
topk.kernel @moves_only_the_writes_to_a_matrix_that_is_read(%m: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row = topk.row
  %set, %begin, %end = topk.load %m[%row][%to to %to] : !topk.matrix<i32>
  topk.store %set to %m : !topk.matrix<i32>
  topk.write %n to %m[%n] : !topk.matrix<i32>
  topk.store %set to %out : !topk.matrix<i32>
  %count = topk.count %set : !topk.set<i32>
  topk.write %count to %out[%n] : !topk.matrix<i32>
}

// -----

// CHECK-LABEL: @merges_stores_after_a_sorted_sink_has_closed
// CHECK: topk.append %{{.*}} to %[[OUT:.*]] :
// CHECK-NEXT: topk.fence closing %[[OUT]]
// CHECK-NEXT: %[[EITHER:.*]] = topk.filter %result
// CHECK: %[[MERGED:.*]] = topk.map %[[EITHER]] {{.*}} (%[[X:.*]]: i32, %{{.*}}: i32)
// CHECK: %[[IN_TOP:.*]] = arith.cmpi sgt, %[[X]], %arg2
// CHECK: %[[SCORE:.*]] = arith.select %[[IN_TOP]], %[[X]], %arg2
// CHECK-NEXT: topk.yield %[[SCORE]]
// CHECK-NEXT: }
// CHECK-NEXT: topk.store %[[MERGED]] to %arg0
// CHECK-NEXT: }
topk.kernel @merges_stores_after_a_sorted_sink_has_closed(%m: !topk.matrix<i32>, %list: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row = topk.row
  %set, %begin, %end = topk.load %m[%row][%to to %to] : !topk.matrix<i32>
  %filled = topk.map %set : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %n : i32
  }
  %top = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %high = arith.cmpi sgt, %x, %n : i32
    topk.yield %high : i1
  }
  topk.store %filled to %m : !topk.matrix<i32>
  topk.store %top to %m : !topk.matrix<i32>
  %out = topk.sink %list : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  topk.sort %out over %set ties low : !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  topk.append %top to %out : !topk.set<i32>
}

// -----

// CHECK-LABEL: @keeps_a_gather_out_of_the_sweep_that_writes
// CHECK: topk.store %{{.*}} to %arg1
// CHECK-NEXT: topk.fence{{$}}
// CHECK-NEXT: topk.store %result to %arg0
topk.kernel @keeps_a_gather_out_of_the_sweep_that_writes(%m: !topk.matrix<i32>, %out: !topk.matrix<i32>, %to: i64) {
  %row = topk.row
  %set, %begin, %end = topk.load %m[%row][%to to %to] : !topk.matrix<i32>
  %followed = topk.map %set : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    %y = topk.gather %m[%row, %x] else %x : !topk.matrix<i32>
    topk.yield %y : i32
  }
  topk.store %set to %m : !topk.matrix<i32>
  topk.store %followed to %out : !topk.matrix<i32>
}

// -----

topk.kernel @refuses_another_row(%m: !topk.matrix<i32>, %n: i32) {
  // expected-error @below {{only its row() can be read}}
  %x = topk.gather %m[%n, %n] else %n : !topk.matrix<i32>
  topk.write %x to %m[%n] : !topk.matrix<i32>
}
