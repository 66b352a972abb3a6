module attributes {topk.format = 1 : i32} {
  topk.kernel @list_high(
      %scores: !topk.matrix<f32> loc("list_high.cpp":5:37) as "scores"["rows", ?],
      %bar: f32 loc("list_high.cpp":6:30) as "bar",
      %columns: !topk.matrix<i32> loc("list_high.cpp":7:55) as "columns"["rows", "k"],
      %counts: !topk.matrix<i32> loc("list_high.cpp":8:51) as "counts"["rows", 1]) {
    %0 = topk.row loc("list_high.cpp":9:35)
    %c0_i64 = arith.constant 0 : i64 loc("list_high.cpp":9:31)
    %c9223372036854775807_i64 = arith.constant 9223372036854775807 : i64 loc("list_high.cpp":9:31)
    %result, %begin, %end = topk.load %scores[%0][%c0_i64 to %c9223372036854775807_i64] : !topk.matrix<f32> loc("list_high.cpp":9:31)
    %1 = topk.filter %result : !topk.set<f32> (%arg0: f32 loc("list_high.cpp":10:39), %arg1: i32 loc("list_high.cpp":10:39)) {
      %7 = arith.cmpf oge, %arg0, %bar : f32 loc("list_high.cpp":10:80)
      topk.yield %7 : i1 loc("list_high.cpp":10:39)
    } loc("list_high.cpp":10:39)
    %2 = topk.compact %1 : !topk.set<f32> loc("list_high.cpp":10:28)
    %c-1_i32 = arith.constant -1 : i32 loc("list_high.cpp":11:79)
    %3 = topk.sink %columns : !topk.matrix<i32> pad %c-1_i32 : i32 -> !topk.sink<f32> (%arg0: f32 loc("list_high.cpp":11:79), %arg1: i32 loc("list_high.cpp":11:79)) {
      topk.yield %arg1 : i32 loc("list_high.cpp":11:79)
    } loc("list_high.cpp":11:79)
    topk.sort %3 over %result ties low : !topk.set<f32> (%arg0: f32 loc("list_high.cpp":12:13), %arg1: i32 loc("list_high.cpp":12:13)) {
      topk.yield %arg1 : i32 loc("list_high.cpp":12:13)
    } loc("list_high.cpp":12:13)
    %4 = topk.columns %columns : !topk.matrix<i32> loc("list_high.cpp":13:41)
    %5 = topk.first %4 of %2 from low : !topk.set<f32> loc("list_high.cpp":13:19)
    topk.append %5 to %3 : !topk.set<f32> loc("list_high.cpp":13:13)
    %6 = topk.count %2 : !topk.set<f32> loc("list_high.cpp":14:24)
    %c0_i32 = arith.constant 0 : i32 loc("list_high.cpp":14:15)
    topk.write %6 to %counts[%c0_i32] : !topk.matrix<i32> loc("list_high.cpp":14:15)
  } loc("list_high.cpp":4:24)
} loc("list_high.cpp":4:24)
