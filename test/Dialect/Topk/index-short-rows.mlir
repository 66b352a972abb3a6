// RUN: topk-opt %s --topk-set-schedule="threads=32 method=network" --topk-index-short-rows | FileCheck %s

// CHECK-LABEL: @a_whole_row
// CHECK-NOT: topk.load
// CHECK: %[[COLUMNS:.*]] = topk.range %c64_i32
// CHECK: %[[ROW:.*]] = topk.map %[[COLUMNS]]
// CHECK: topk.gather
// CHECK: topk.tabulate %[[ROW]]
topk.kernel @a_whole_row(%scores: !topk.matrix<f32> as "scores"["rows", 64]) {
  %row = topk.row
  %from = arith.constant 0 : i64
  %to = arith.constant 64 : i64
  %set, %begin, %end = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
  %table = topk.tabulate %set : !topk.table<64 x f32>
}

// CHECK-LABEL: @a_part_of_a_row
// CHECK: topk.load
topk.kernel @a_part_of_a_row(%scores: !topk.matrix<f32> as "scores"["rows", 64]) {
  %row = topk.row
  %from = arith.constant 0 : i64
  %to = arith.constant 63 : i64
  %set, %begin, %end = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
  %table = topk.tabulate %set : !topk.table<64 x f32>
}

// CHECK-LABEL: @any_width
// CHECK: topk.load
topk.kernel @any_width(%scores: !topk.matrix<f32> as "scores"["rows", ?]) {
  %row = topk.row
  %from = arith.constant 0 : i64
  %to = arith.constant 64 : i64
  %set, %begin, %end = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
  %table = topk.tabulate %set : !topk.table<64 x f32>
}

// CHECK-LABEL: @too_long_for_registers
// CHECK: topk.load
topk.kernel @too_long_for_registers(%scores: !topk.matrix<f32> as "scores"["rows", 1025]) {
  %row = topk.row
  %from = arith.constant 0 : i64
  %to = arith.constant 1025 : i64
  %set, %begin, %end = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
  %table = topk.tabulate %set : !topk.table<64 x f32>
}

// CHECK-LABEL: @a_sum_whose_order_matters
// CHECK: topk.load
topk.kernel @a_sum_whose_order_matters(%scores: !topk.matrix<f32> as "scores"["rows", 64]) {
  %row = topk.row
  %from = arith.constant 0 : i64
  %to = arith.constant 64 : i64
  %set, %begin, %end = topk.load %scores[%row][%from to %to] : !topk.matrix<f32>
  %zero = arith.constant 0.0 : f32
  %sums = topk.segments %set[%begin to %end] by 16 from %zero : !topk.set<f32> (%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    topk.yield %sum : f32
  }
}
