// Writes each row's shift to the last column of `out`. Without `shifts`, it is 7.
module attributes {topk.format = 2 : i32} {
  topk.kernel @shift(%scores: !topk.matrix<f32> as "scores"["rows", "n"],
                     %shifts: !topk.matrix<i32> as "shifts"["rows", 1] optional,
                     %out: !topk.matrix<i32> as "out"["rows", "n * 2 + 1"]) {
    %row = topk.row
    %zero = arith.constant 0 : i32
    %seven = arith.constant 7 : i32
    %shift = topk.gather %shifts[%row, %zero] else %seven : !topk.matrix<i32>
    %n = topk.columns %scores : !topk.matrix<f32>
    %last = arith.addi %n, %n : i32
    topk.write %shift to %out[%last] : !topk.matrix<i32>
  }
}
