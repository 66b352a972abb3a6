// Lists the first k columns whose score is at least `bar`, and counts them all.
// version1-saved.bundle holds this very text, so it must never change.
module attributes {topk.format = 1 : i32} {
  topk.kernel @list_high(
      %scores: !topk.matrix<f32> as "scores"["rows", ?],
      %bar: f32 as "bar",
      %columns: !topk.matrix<i32> as "columns"["rows", "k"],
      %counts: !topk.matrix<i32> as "counts"["rows", 1]) {
    %0 = topk.row
    %c0_i64 = arith.constant 0 : i64
    %c9223372036854775807_i64 = arith.constant 9223372036854775807 : i64
    %result, %begin, %end = topk.load %scores[%0][%c0_i64 to %c9223372036854775807_i64] : !topk.matrix<f32>
    %1 = topk.filter %result : !topk.set<f32> (%arg0: f32, %arg1: i32) {
      %7 = arith.cmpf oge, %arg0, %bar : f32
      topk.yield %7 : i1
    }
    %2 = topk.compact %1 : !topk.set<f32>
    %c-1_i32 = arith.constant -1 : i32
    %3 = topk.sink %columns : !topk.matrix<i32> pad %c-1_i32 : i32 -> !topk.sink<f32> (%arg0: f32, %arg1: i32) {
      topk.yield %arg1 : i32
    }
    topk.sort %3 over %result ties low : !topk.set<f32> (%arg0: f32, %arg1: i32) {
      topk.yield %arg1 : i32
    }
    %4 = topk.columns %columns : !topk.matrix<i32>
    %5 = topk.first %4 of %2 from low : !topk.set<f32>
    topk.append %5 to %3 : !topk.set<f32>
    %6 = topk.count %2 : !topk.set<f32>
    %c0_i32 = arith.constant 0 : i32
    topk.write %6 to %counts[%c0_i32] : !topk.matrix<i32>
  }
}
