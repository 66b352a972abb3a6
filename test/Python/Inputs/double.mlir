// Writes twice each score.
module attributes {topk.format = 1 : i32} {
  topk.kernel @double(
      %scores: !topk.matrix<f32> as "scores"["rows", "n"],
      %doubled: !topk.matrix<f32> as "doubled"["rows", "n"]) {
    %row = topk.row
    %from = arith.constant 0 : i64
    %to = arith.constant 2147483647 : i64
    %all, %begin, %end = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
    %twice = topk.map %all : !topk.set<f32> -> !topk.set<f32> (%score: f32, %index: i32) {
      %sum = arith.addf %score, %score : f32
      topk.yield %sum : f32
    }
    topk.store %twice to %doubled : !topk.matrix<f32>
  }
}
