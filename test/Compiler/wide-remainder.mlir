// From this window's bound, LLVM's loop strength reduction derives a 128-bit
// division, for which its NVPTX back end has no code.

// RUN: topk explain %s --rows 1 --cols 9000 -k 9000 --emit ptx | FileCheck %s

// CHECK: .entry {{.*}}wide
module attributes {topk.format = 1 : i32} {
  topk.kernel @wide(%in: !topk.matrix<f64> as "in"["rows", ?],
                    %out: !topk.matrix<i32> as "out"["rows", "k"], %n: i32 as "n") {
    %twelve = arith.constant 12 : i32
    %modulus = arith.constant 150 : i32
    %pad = arith.constant -1 : i32
    %zero = arith.constant 0 : i128
    %half = arith.constant 64 : i128
    %last = arith.constant 9000 : i64
    %high = arith.shrui %n, %twelve : i32
    %quotient = arith.divui %high, %modulus : i32
    %multiple = arith.muli %quotient, %modulus : i32
    %remainder = arith.subi %high, %multiple : i32
    %wide = arith.extui %remainder : i32 to i128
    %negated = arith.subi %zero, %wide : i128
    %wide_n = arith.extui %n : i32 to i128
    %joined = arith.ori %wide_n, %negated : i128
    %product = arith.muli %joined, %negated : i128
    %upper = arith.shrui %product, %half : i128
    %folded = arith.addi %product, %upper : i128
    %first = arith.trunci %folded : i128 to i64
    %row = topk.row
    %set, %begin, %end = topk.load %in[%row][%first to %last] : !topk.matrix<f64>
    %sink = topk.sink %out : !topk.matrix<i32> pad %pad : i32 -> !topk.sink<f64> (%score: f64, %index: i32) {
      topk.yield %index : i32
    }
    topk.append %set to %sink : !topk.set<f64>
  }
}
