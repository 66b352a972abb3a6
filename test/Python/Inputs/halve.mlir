// Halves all but the first column of a matrix, in place.
module attributes {topk.format = 2 : i32} {
  topk.kernel @halve(%scores: !topk.matrix<f32> as "scores"["rows", ?]) {
    %row = topk.row
    %from = arith.constant 1 : i64
    %to = arith.constant 2147483647 : i64
    %half = arith.constant 0.5 : f32
    %all:3 = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
    %halved = topk.map %all#0 : !topk.set<f32> -> !topk.set<f32> (%x: f32, %i: i32) {
      %y = arith.mulf %x, %half : f32
      topk.yield %y : f32
    }
    topk.store %halved to %scores : !topk.matrix<f32>
  }
}
