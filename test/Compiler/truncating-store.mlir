// If a store takes the low bits of a wider register that a float instruction
// wrote, the assembler stores the float's value as an integer. So the PTX narrows
// the register first. A byte has no register of its own, and is multiplied.

// RUN: topk explain %s --rows 3 --cols 5000 --emit ptx > %t
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=WIDE < %t

// CHECK-DAG: st.shared.b32 {{.*}}, %r{{[0-9]+}};
// CHECK-DAG: mul.hi.u32
// CHECK-DAG: st.global.b8 {{.*}}, %rs{{[0-9]+}};
// WIDE-NOT: st.{{[a-z]+}}.b32 {{.*}}, %rd
// WIDE-NOT: st.{{[a-z]+}}.b{{8|16}} {{.*}}, %r{{d?[0-9]+}};
module attributes {topk.format = 2 : i32} {
  topk.kernel @low_bits(%in: !topk.matrix<f32> as "in"["rows", ?],
                        %bytes: !topk.matrix<si8> as "bytes"["rows", ?]) {
    %first = arith.constant 0 : i64
    %last = arith.constant 9000 : i64
    %three = arith.constant 3.0 : f64
    %row = topk.row
    %set, %begin, %end = topk.load %in[%row][%first to %last] : !topk.matrix<f32>
    %doubles = topk.map %set : !topk.set<f32> -> !topk.set<f64> (%score: f32, %index: i32) {
      %double = arith.extf %score : f32 to f64
      %third = arith.divf %double, %three : f64
      topk.yield %third : f64
    }
    // A buffer holds a double as two words.
    %kept = topk.compact %doubles : !topk.set<f64>
    %bits = topk.map %kept : !topk.set<f64> -> !topk.set<i32> (%score: f64, %index: i32) {
      %float = arith.truncf %score : f64 to f32
      %half = arith.truncf %float : f32 to f16
      %half_bits = arith.bitcast %half : f16 to i16
      %word = arith.extui %half_bits : i16 to i32
      topk.yield %word : i32
    }
    topk.store %bits to %bytes : !topk.matrix<si8>
  }
}
